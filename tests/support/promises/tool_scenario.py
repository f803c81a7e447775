"""Call every MCP tool through the real client, and note its JSON."""

import json

from support.clients import over_http, over_stdio
from support.daemon import Daemon, eventually
from support.promises.stage import CHECKPOINT, MISSING_ID, stage_in
from support.worker import running_worker


class Tools:
    """Calls a tool: `call("search", query="valve")` calls `memcastle_search`."""

    def __init__(self, agent, answers):
        self._agent = agent
        self._answers = answers

    def __call__(self, tool, /, case="", is_error=False, **arguments):
        """Note the answer, and return its JSON."""
        answer = json.loads(self._agent.text(tool, arguments, is_error=is_error))
        self._answers.add(f"memcastle_{tool}", case, {"result": answer})
        return answer

    def until_finished(self, tool, /, **arguments):
        """Note the first answer that is a finished job. On a busy machine the tool may give up waiting."""

        def finished_job():
            job = self._agent(tool, **arguments)
            return None if job["status"] in ("queued", "running") else job

        job = eventually(finished_job)
        self._answers.add(f"memcastle_{tool}", "", {"result": job})
        return job


def play(home, answers):
    """Run the scenario in an empty home, and add to `answers`."""
    with stage_in(home) as stage:
        stage.fill()
        home.castle.miners.set("notes", source="directory", locator=str(stage.project))
        home.castle.triggers.set("hourly", miner="notes", type="schedule", settings={"every": "1h"}, enabled=True)
        daemon = Daemon(home)
        try:
            with over_http(daemon) as agent:
                for part in (_remember, _read_and_correct, _steer_jobs, _look_around):
                    part(Tools(agent, answers), stage)
        finally:
            daemon.stop()
        with over_stdio(home, stage.project) as agent:
            _make_mistakes(Tools(agent, answers), stage)


def _remember(call, stage):
    call("checkpoint", payload=CHECKPOINT)
    call("diary_write", agent_identity="ada", wing="work", content="Oiled the valve.")
    call("diary_read", agent_identity="ada", wing="work")
    call("wake_up", agent_identity="ada", wing="work", project="rocket")
    call("search", query="valve", expand=True)
    call("recall", query="valve")

    comment = stage.drawer_id("Change the seal")
    call("drawer_get", drawer_id=comment)
    call("links", drawer_id=comment)
    call("history", drawer_id=comment)
    long = stage.home.castle.drawers.create("work/log", "A long report. " * 2_000).drawer
    call("drawer_get", "truncated", drawer_id=long.id)
    call("search", "truncated", query="long report", ranking="lexical")


def _read_and_correct(call, stage):
    call("read", id=stage.drawer_id("Change the seal"))
    call("timeline", project="rocket")
    memory = call("remember", content="The seal is of nitrile.", type="decision", project="rocket", pinned=True)
    call("correct", id=memory["id"], action="supersede", content="The seal is of silicone.")
    told = call("remember", "fact", content="Ada is in Paris.", project="rocket", fact="Ada | located_in | Paris")
    call("correct", "fact", id=told["fact"]["id"], action="supersede", object="Rome")
    call("entity", name="Ada")
    call("entity", "list")
    call("fact_history", relationship_id=told["fact"]["id"])
    call("digest", project="rocket")


def _steer_jobs(call, stage):
    queued = stage.home.castle.mine("directory", stage.project, detach=True).id
    call("job_pause", id=queued)
    call("job_resume", id=queued)
    call("job_cancel", id=queued)

    with running_worker(stage.home):
        job = call.until_finished("mine", miner="notes")
    call("job_get", id=job["id"])
    failed = stage.failed_job()
    call("job_list")
    call("job_retry", id=failed)


def _look_around(call, stage):
    call("status")
    call("audit")
    call("miner_list")
    call("miner_get", name="notes")
    call("trigger_list")
    call("trigger_get", name="hourly")


def _make_mistakes(call, stage):
    call("no_such_tool", is_error=True)
    call("search", "invalid", is_error=True, words="valve")
    call("drawer_get", "not found", is_error=True, drawer_id=MISSING_ID)
    call("mine", "not allowed", is_error=True, path=str(stage.home.path))
    call("set_mode", mode="read_only")
    call("checkpoint", "read only", is_error=True, payload=CHECKPOINT)
