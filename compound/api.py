"""compound's jobs as functions. This is the only public module.

Each function returns what its command prints as JSON, and raises `CompoundError` where the command
reports an error. Without a `workspace`, the project is found from the current folder.
"""

from compound import flags as _flags
from compound.base.errors import CompoundError as CompoundError
from compound.commands.capture import capture as capture
from compound.commands.check import check as check
from compound.commands.migrate import migrate as migrate
from compound.commands.pin import pin as pin
from compound.commands.promote import promote as promote
from compound.commands.retire import retire as retire
from compound.commands.sync import sync as sync
from compound.commands.update import update as update
from compound.commands.verify import verify as verify
from compound.inbox import exchange as _exchange
from compound.inbox import inbox as _inbox
from compound.learn.extract import extract as extract
from compound.read.listing import list_records as list_records
from compound.read.recall import inspect as inspect
from compound.read.recall import recall as recall
from compound.report import report as report
from compound.results import *  # noqa: F403  # Every result's type, and those of its parts.

export_records = _exchange.export
import_records = _exchange.import_file
inbox_approve = _inbox.approve
inbox_approve_all = _inbox.approve_all
inbox_decide = _inbox.decide
inbox_list = _inbox.list_candidates
inbox_reject = _inbox.reject
inbox_show = _inbox.show

# The others resolve by themselves. These load with a recall, and so without `typing`.
_flags.settle(recall, globals())
_flags.settle(inspect, globals())
_flags.settle(list_records, globals())
