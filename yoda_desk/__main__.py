"""The one entry point. It alone starts the engine or the window."""

import gc
import os
import sys


def _serve(standby: bool, detached: bool) -> int:
    from yoda_desk.engine.main import serve

    return serve(standby=standby, detached=detached)


def _open_window(tray_only: bool) -> int:
    gc.disable()  # until the window is up: a start makes many objects, and next to no garbage
    from yoda_desk.client.language import choose_language
    from yoda_desk.gui.main import open_window
    from yoda_desk.system import desktop

    choose_language()
    desktop.leave_word("window")
    return open_window(tray_only=tray_only)


def _run_command(arguments: list[str]) -> int:
    import gettext

    from yoda_desk.client.language import choose_language
    from yoda_desk.domain import language
    from yoda_desk.system import desktop

    choose_language()
    # click takes these when it is imported, and they would go by the locale and not by our setting.
    vars(gettext).update(gettext=language.tr, ngettext=language.plural_form)
    from yoda_desk.cli.main import run

    desktop.leave_word("terminal")
    return run(arguments)


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["--guard"]:  # a bundle has no Python of its own to run the guard with
        from yoda_desk.system import guard

        os._exit(guard.main(arguments[1:]))
    if arguments[:1] == ["--sandbox-client"]:
        from yoda_desk.system.sandbox import client

        os._exit(client.main(arguments[1:]))
    if arguments[:1] == ["--report-tool"]:
        from yoda_desk.agents.acp import report_tool

        return report_tool.main(arguments[1])
    if arguments[:1] == ["--in-utf8"]:
        from yoda_desk.system.windows import console

        sys.exit(console.main(arguments[1:]))
    if arguments[:1] == ["--supervise"]:
        from yoda_desk.system.windows import supervisor

        sys.exit(supervisor.main(arguments[1]))
    # These two stay in memory all day, so they go without the command line's imports.
    # A shell that wants completions gives no arguments either.
    if arguments in ([], ["--tray"]) and "_YODA_DESK_COMPLETE" not in os.environ:
        sys.exit(_open_window(tray_only=bool(arguments)))
    if arguments[:2] == ["engine", "serve"] and set(arguments[2:]) <= {"--standby", "--detached"}:
        sys.exit(_serve("--standby" in arguments, "--detached" in arguments))
    if arguments == ["cloud", "work"]:  # an engine for one run, on a GitHub runner
        from yoda_desk.engine.cloud.working import work

        sys.exit(work())
    sys.exit(_run_command(arguments))


if __name__ == "__main__":
    main()
