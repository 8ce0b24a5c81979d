"""What a scripted model does, in words that suit every agent. A rig makes them its own model's."""

from operator import methodcaller


def shell(command):
    return methodcaller("shell", command)


def escalated(command):
    """The model asks to run it outside its agent's own sandbox."""
    return methodcaller("escalated", command)


def write(path, text):
    return methodcaller("write", str(path), text)


def use_mcp(server, tool, **arguments):
    return methodcaller("use_mcp", server, tool, arguments)


def report(status="clear", summary="Checked.", findings=(), **more):
    return methodcaller("report", {"status": status, "summary": summary, "findings": list(findings), **more})


def prose(text):
    return lambda rig: {"text": text}


def http_error(status, message):
    return methodcaller("http_error", status, message)


def usage_limit(resets_at):
    return methodcaller("usage_limit", resets_at)


def silence():
    return lambda rig: {"delay": 600}
