"""How to give an agent chat our MCP server."""

from functools import partial

from PySide6.QtWidgets import QWidget

from yoda_desk.client.proposals import mcp_setup_commands
from yoda_desk.domain.language import tr
from yoda_desk.gui.kit.layout import STRETCH, add, column, row
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.text_views import CodeBox
from yoda_desk.gui.kit.widgets import Button, Label, hint


class ChatSetup(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        about = tr(
            "Run one of these in a terminal. A chat can then read your inbox, set reminders, "
            "and propose tasks and changes, which wait in the inbox for your approval."
        )
        body = column(hint(about), on=self, spacing=6)
        for agent, line in mcp_setup_commands(session.desk).items():
            copy = Button(tr("Copy"), partial(session.copy, line), "quiet", icon="copy")
            add(body, row(Label(agent), STRETCH, copy), CodeBox(line, agent, lines=4))
