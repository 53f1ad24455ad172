"""Date a person's verdict, feedback or mute so that it wins over the earlier ones, whatever clocks dated those."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import msgspec

from hillclimb.services.git.files import Files, is_data
from hillclimb.types import now


def after_earlier(files: Files, folders: Sequence[str], key: str, subject: str) -> datetime:
    """Now, or just after the last file in these folders whose `key` is this subject."""
    moment = now()
    for _, data in files.read_all([path for path in files.glob(folders) if is_data(path)]):
        with suppress(ValueError, TypeError, KeyError, OverflowError):  # its reader names a damaged file
            record = msgspec.json.decode(data)
            if str(record[key]) == subject:
                moment = max(moment, datetime.fromisoformat(record["at"]) + timedelta(microseconds=1))
    return moment
