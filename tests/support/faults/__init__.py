"""Break a command at one of its steps, run it again, and compare with an undisturbed run.

`injecting` does the breaking, `scenario` plays one round, and `contents` says what a palace holds. The other modules
have the scenarios, by subject.
"""

from support.faults import erasing, filing, installing, migrating, moving, transferring

SCENARIOS = [
    filing.Mine,
    filing.MineInPostgres,
    filing.MineTranscripts,
    filing.MineTranscriptsInPostgres,
    filing.Extract,
    filing.ExtractInPostgres,
    migrating.Migration,
    migrating.MigrationInPostgres,
    migrating.Upgrade,
    migrating.UpgradeInPostgres,
    moving.Move,
    moving.MoveInPostgres,
    moving.MoveAndMerge,
    erasing.Forget,
    erasing.Prune,
    erasing.PruneInPostgres,
    erasing.UndoPrune,
    erasing.UndoPruneInPostgres,
    transferring.Import,
    transferring.ImportInPostgres,
    transferring.Export,
    transferring.MarkdownExport,
    installing.ConfigEdit,
    installing.SourceUpdate,
    installing.IntegrationInstall,
    installing.IntegrationRemoval,
    installing.PluginInstall,
    installing.PluginUpdate,
    installing.PluginUninstall,
]
