import pytest
from PySide6.QtCore import Qt

from tests.support.secret_service import secret_service
from yoda_desk.domain.settings import Settings
from yoda_desk.gui.kit import theme
from yoda_desk.gui.settings.general import General
from yoda_desk.gui.settings.panels import Secrets
from yoda_desk.store import state, tasks


@pytest.fixture
def keyring(stopped_desk):
    """It has to be asked for before `desk`."""
    with secret_service(stopped_desk.env) as bus:
        stopped_desk.env |= bus
        yield


@pytest.fixture
def page(window, session):
    session.show_settings()
    yield window.page("settings")
    assert session.errors == []


def test_each_setting_has_a_field_that_saves_a_good_value_and_keeps_a_bad_one(
    page, session, hands, until, qtbot
):
    fields = page.findChild(General).fields
    assert fields.keys() == set(Settings.__struct_fields__)
    until(lambda: fields["runs_at_once"].input.value() == 2)
    for key, text in (("quiet_hours", "at night"), ("runs_at_once", "4")):
        hands.type(fields[key].input.box, text)
        qtbot.keyClick(fields[key].input.box, Qt.Key_Return)
    hands.sees(fields["quiet_hours"], "two times of day")
    until(lambda: session.status.settings.runs_at_once == 4)
    assert fields["quiet_hours"].input.value() == "at night"
    hands.choose(fields["theme"].input.box, "Dark")
    until(theme.is_dark)


def test_start_at_login_is_switched_on_and_off(desk, page, hands, until):
    for wanted in (True, False):
        hands.click(page, "Start Yoda Desk at login")
        until(lambda wanted=wanted: desk.starts_at_login() == wanted)


def test_the_agents_tab_says_when_none_is_ready(page, user, hands):
    user.open_tab("Agents")
    hands.sees(page, "No agent is ready.")


def test_the_checkup_misses_a_secret_until_it_is_saved(keyring, desk, page, user, hands, until):
    record = desk.add('test "$TOKEN" = "密碼 x"', secrets=["TOKEN"], worktree=False)
    user.open_tab("Checkup")
    hands.sees(page, "the secret TOKEN cannot be read")
    user.open_tab("Secrets")
    [secrets] = until(lambda: user.shown(Secrets))
    hands.type(secrets.secret.box, "密碼 x")
    hands.type(secrets.name.box, "MY TOKEN")
    hands.click(page, "Save")
    until(secrets.problem.isVisible)
    hands.type(secrets.name.box, "TOKEN")
    hands.click(page, "Save")
    hands.sees(secrets.names, "TOKEN")
    assert secrets.secret.value() is None
    assert desk.run(record).outcome == "silent"
    user.open_tab("Checkup")
    hands.sees(page, "All is well.")


def test_a_secret_is_removed(keyring, desk, page, user, hands, until):
    desk.set_secret("TOKEN", "a value")
    user.open_tab("Secrets")
    hands.click(page, "Remove")
    hands.answer(user.window, "Remove")
    until(lambda: not desk.read(state.secret_names))


def test_a_backup_is_made_and_restored(desk, page, user, hands):
    desk.add()
    user.open_tab("Backups")
    hands.click(page, "Back up now")
    hands.sees(page, "manual")
    desk.add(name="later")
    hands.click(page, "Restore…")
    assert "manual" in hands.answer(user.window, "Restore")
    hands.sees(user.window, "All tasks are paused.")
    assert [one.task.name for one in desk.read(tasks.every)] == ["task"]
