"""Scenarios that change a palace's schema."""

import gzip
import json

from support.faults.contents import found, ids_and_times, sound_records
from support.faults.scenario import InPostgres, Scenario
from support.mined_palace import restoring
from support.promises.records import RELEASED

RELEASE = RELEASED / "0.1"


class Migration(Scenario):
    title = "Migration of a new palace"

    def prepare(self):
        return ("migrate",)

    def outcome(self, castle):
        """`None` while a migration is pending."""
        return None if castle.migrate(check=True).pending else self.migrated(castle)

    def migrated(self, castle):
        records = sound_records(castle, self.known)
        return [record for record in records if record["type"] != "header"]


class Upgrade(Migration):
    """The palace has transcripts, GitHub threads, vectors, tombstones and a queued job."""

    title = "Migration of a palace that was in use with version 0.1"

    def prepare(self):
        restoring.restore_machine(self.home, RELEASE)
        lines = self.restore().read_text().splitlines()
        self.known = ids_and_times(lines)
        self.drawer_ids = {record["id"] for record in map(json.loads, lines) if record["type"] == "drawer"}
        return ("migrate",)

    def restore(self):
        """Restore the palace, and return the path of what the release exported from it."""
        return restoring.restore_sqlite(self.home, RELEASE)

    def migrated(self, castle):
        records = super().migrated(castle)
        assert {record["id"] for record in records if record["type"] == "drawer"} == self.drawer_ids
        return {
            "records": records,
            "found": [found(castle, word) for word in ("battery", "centrifugal", "gasket")],
            "threads": [thread.to_json() for thread in castle.threads.timeline()],
            "vectors": castle.status().store.embedded_drawers,
            "queued": [job.id for job in castle.jobs.list("queued", kind="mine")],
        }


class MigrationInPostgres(InPostgres, Migration):
    starts_migrated = False


class UpgradeInPostgres(InPostgres, Upgrade):
    starts_migrated = False

    def restore(self):
        dump = gzip.decompress((RELEASE / "mined/postgres.sql.gz").read_bytes())
        self.cluster.execute(dump.decode(), self.home.environ["MEMCASTLE_STORE_URL"])
        return RELEASE / "mined/postgres-export.jsonl"
