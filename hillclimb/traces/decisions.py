"""Date a person's verdict, feedback or mute so that it wins over the earlier ones, whatever clocks dated those."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from hillclimb.errors import InputError
from hillclimb.services.git.files import Files, is_data
from hillclimb.traces import documents
from hillclimb.types import now


def after_earlier(files: Files, folders: Sequence[str], key: str, *subjects: str) -> datetime:
    """Now, or just after the last record in these folders whose `key` is one of the subjects."""
    moment, wanted = now(), set(subjects)
    for path, data in files.read_all([path for path in files.glob(folders) if is_data(path)]):
        with suppress(InputError, ValueError, TypeError, KeyError, OverflowError):  # its reader names a damaged file
            for record in (it.value for it in documents.parse(path, data)):
                if str(record[key]) in wanted:
                    moment = max(moment, datetime.fromisoformat(record["at"]) + timedelta(microseconds=1))
    return moment
