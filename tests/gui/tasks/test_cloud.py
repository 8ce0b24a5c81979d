import pytest
from PySide6.QtWidgets import QPlainTextEdit

from tests.support.remote.loopback_actions import SOURCE, LoopbackActions, result
from tests.support.remote.loopback_routines import ROUTINE, TOKEN, LoopbackRoutines, refusal
from tests.support.secret_service import secret_service
from yoda_desk.gui.cloud.routines import Routines
from yoda_desk.store import cloud


@pytest.fixture
def github(stopped_desk):
    with (
        LoopbackActions(stopped_desk.folder, stopped_desk.now) as github,
        secret_service(stopped_desk.env) as bus,
    ):
        github.sign_in(stopped_desk.env["HOME"])
        stopped_desk.env |= bus
        yield github
        stopped_desk.stop()


def test_a_task_goes_to_github_and_back(github, desk, user, session, hands, until, opened):
    task = desk.add(workdir=str(github.clone), env=github.env, secrets=["NPM_TOKEN"], schedule="daily at 9am")
    session.show_task(task.id)
    user.open_tab("Cloud")
    panel = user.window.page("tasks").detail.cloud
    hands.type(panel.repository.box, "acme/app")
    hands.type(panel.source.box, "yoda-desk")
    user.click("Export")
    user.sees("It runs on this computer", "not on PyPI")
    hands.type(panel.source.box, SOURCE)
    user.click("Export")
    user.sees("Whoever can read the repository", *github.env.values())
    user.click("Write")
    user.sees("Waiting for the workflow", "gh secret set NPM_TOKEN")
    link = desk.read(cloud.get, task.id)
    assert (github.clone / link.files[0]).exists() and not panel.problem.isVisible()

    github.ran(result(link, "late"), event="workflow_dispatch")
    user.click("Check now")
    user.sees("It runs on GitHub Actions", "Last result")
    user.click("Open on GitHub")
    desk.change(task, instructions="false")
    user.sees("edited after its export")
    user.click("Check now")
    session.show_item(until(lambda: [item for item in desk.inbox() if item.cause == "cloud_stale"])[0].id)
    user.click("Open task")
    user.open_tab("Cloud")
    user.click("Run here again")
    hands.answer(user.window, "Run here")
    user.sees("It runs on this computer")
    until(lambda: github.state == "disabled_manually")
    assert opened == [link.page]


def test_a_routine_is_added_fired_and_removed(github, user, session, hands, until, opened):
    session.show_settings()
    user.open_tab("Routines")
    [page] = until(lambda: user.shown(Routines))
    with LoopbackRoutines() as service:
        for field, text in ((page.name, "<b>Triage</b>"), (page.url, "claude.ai"), (page.token, TOKEN)):
            hands.type(field.box, text)
        user.click("Add")
        user.sees("not a routine's URL")
        hands.type(page.url.box, service.fire_url)
        user.click("Add")
        user.sees("<b>Triage</b>", "Not fired from here")
        service.upcoming.append(refusal(400, "invalid_request_error", "The routine is paused"))
        user.click("Fire…")
        hands.type(hands.dialog(user.window).findChild(QPlainTextEdit), "Alert 7")
        hands.answer(user.window, "Fire")
        assert "paused" in until(lambda: session.errors)[0]
        user.click("Fire…")
        hands.answer(user.window, "Fire")
        user.click("Last session")
        assert service.sessions == ["Alert 7"]
    user.click("View")
    assert opened == [
        "https://claude.ai/code/session_1",
        f"https://claude.ai/code/routines/{ROUTINE}",
    ]
    user.click("Remove")
    hands.answer(user.window, "Remove")
    user.sees("No routines yet")
