"""Words an exception for a row's reason."""

import os
import traceback

MOST_CHARACTERS = 600


def describe(error: BaseException) -> str:
    """The exception's type, its message and the last line of the caller's that it came through, on one line."""
    message = " ".join(str(error).split())
    # A compiler's message begins with the source, and ends with the cause.
    if len(message) > MOST_CHARACTERS:
        message = f"{message[: MOST_CHARACTERS // 2]} … {message[-MOST_CHARACTERS // 2 :]}"
    frames = traceback.extract_tb(error.__traceback__)
    frames_outside = [frame for frame in frames if os.path.dirname(frame.filename) != os.path.dirname(__file__)]
    callers = [frame for frame in frames_outside if "-packages" not in frame.filename] or frames_outside
    place = f" ({os.path.basename(callers[-1].filename)}:{callers[-1].lineno})" if callers else ""
    return f"{type(error).__name__}{': ' if message else ''}{message}{place}"
