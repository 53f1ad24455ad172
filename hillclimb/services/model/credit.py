"""Know an exhausted credit or spend limit by the API's words. Its status is that of a bad request or a rate limit."""

import re

from hillclimb.services.model.call import SetupError

_WORDS = re.compile(
    r"(?:your )?credit balance is too low|you have reached your (?:specified )?(?:workspace )?API usage limits"
    r"|enforced_spend_limit_reached",
    re.IGNORECASE,
)


class NoCreditError(SetupError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f'The model\'s API reports no credit, or a spend limit: "{reason}". Add credit or raise the limit in that '
            "account, and run again. Finished eval runs are kept."
        )


def refusal_in(text: str) -> str | None:
    """From the telling words to the end of their message."""
    found = _WORDS.search(text)
    return re.split(r"""\n|['"][,}]""", text[found.start() :], maxsplit=1)[0] if found else None
