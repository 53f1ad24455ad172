"""Every number in the miner that was chosen by trial. `benchmarks/ablate_miner.py` shows what each mechanism earns.

They choose what is tested. The held-out side and the grade decide what is proposed.
"""

# Which keywords are candidates
MIN_RIGHT = 3
MIN_LEFT = 2  # of those, after earlier keywords have taken theirs
MIN_PRECISION = 0.55  # before earlier keywords take some of its wrong cases
MAX_ERRORS = 2.0  # and after, as a multiple of the errors that the floor allows
MAX_FLUKES = 3  # how many of all the terms may be expected to do as well by luck
ALIKE = 0.8  # the share of their matches that two keywords have in common, when one's failure rules out the other
SMALL_PART = 0.25  # of a dropped keyword's matches

# Pairs of phrases
PAIR_ANCHORS = 20
PAIR_PARTNERS = 80
MIN_PAIR_RIGHT = 6
MIN_NARROWING = 1.7  # standard errors by which a pair must be more precise than the better of its phrases
MAX_SHORT_TEXT = 200  # characters; longer texts hold too many pairs

# Fields
MAX_VALUE_LENGTH = 80  # characters
MIN_RANGE_VALUES = 6  # fewer different numbers read better as a list
RANGE_STEPS = 24  # the parts into which a field's numbers are cut; a range ends within one
THRESHOLD_STEPS = 96  # the same for a range with one end, of which there are far fewer
MIN_RANGE_RIGHT = 10  # as MIN_RIGHT and MIN_LEFT, since a short stretch of numbers is often pure by luck
ONE_END, TWO_ENDS = 1.05, 1.15  # as BLEMISH, for a range
FIELD_PARTNERS = 2  # the best conditions that are kept for each phrase or value that they narrow
JOINED_COST = 0.75  # as WRONG_MOVE_COSTS, in choosing them
NARROWING_FLUKES = 0.1  # how many of all the conditions may be expected to narrow it as well by luck
JOINED_PHRASES, JOINED_VALUES = 100, 20  # the commonest, which are paired on small data

# The order of the list
LIST_LENGTH = 2  # times `max_keywords`, so that others can step in for those that the test drops
# The estimated precision that a keyword must exceed, as shares of the floor. They are tried in turn.
WRONG_MOVE_COSTS = 0.5, 0.65, 0.8, 0.9, 0.95
MAX_SLACK = 0.3  # the further errors that merged changes may pay for, as a share of those that the floor allows
RIDGE_WEIGHT = 8  # in cases: what a keyword's ridge score counts for, beside its own record
WORDY_RIDGE_WEIGHT = 22  # long texts hold more phrases that are precise by accident
SHARE_WEIGHT = 1  # the same for its bucket's share, where there is no ridge score
NAME_DISCOUNT = 0.6  # off either weight, for a keyword with a word of its bucket's name
BLEMISH = 1.2  # a keyword that reads badly must be worth this much more than a plain one
EXTRA = 1.03  # the same for each stem or further word

# Drift
DRIFT_PERIODS = 6
DRIFT_DEVIATIONS = 3
DRIFT_EXCESS = 0.5  # and at least this share over what chance gives on average
DRIFT_MIN_USES = 12
DRIFT_UNEVENNESS = 1.1  # over what independent words would show by chance, since they come in clumps
DRIFT_ERRORS = 0.5  # as MAX_ERRORS
MIN_RECURRING = 0.1  # the share of repeats among the held-out cases at which the newest third is split again
# A bucket's mistakes are of a new kind if so many are held out, and so many times as many as are not.
MIN_NEW, NEW_RATIO = 8, 4

# Where most items have no verdict
LEAD_WEIGHT = 1  # as RIDGE_WEIGHT
LEAD_COST = 0.55  # as WRONG_MOVE_COSTS
LEAD_LETTERS = 4  # in one word of each of its phrases
READY_VERDICTS = 4  # a keyword with this many verdicts
READY_PRECISION = 0.9  # and this estimate, as a share of the floor, is worth a sample
READY_TRUST = 0.5  # unless answers have gone their keywords' way less than this
QUESTIONS = 10
LEADS_ASKED = 4  # the other questions are on items that no lead matches, which is how new leads turn up
QUESTIONS_EACH = 2
READY_REACH = 1.5  # how far those must reach, against the keywords that still need verdicts, to be tested now

# Function words
MAX_FUNCTION_LETTERS = 4
MIN_FUNCTION_SHARE = 0.02
MAX_FUNCTION_INFORMATION = 0.08  # as a share of all there is to know about a case's bucket

# The ridge score
TITLE_WEIGHT = 1.6
RARITY_POWER = 0.3

# Phrases
MAX_WORDS = 3
MAX_STEMMED_WORDS = 2
MIN_STEM = 3  # letters
MIN_FRAGMENT = 5  # a shorter stem is hard to read unless it is a word
MAX_ENDING = 4
MAX_BRANCH_SHARE = 0.85  # a stray `suppose` is no reason to cut `support` short
MIN_JOINED_LETTERS = 5
MAX_PIECES = 7  # in a script without spaces
MAX_EXTENDED = 0.9

# The lines of an issue form
MIN_FORM_CASES = 5
MIN_FORM_SHARE = 0.005
LONG_LINE = 40  # characters
MAX_PRINTED_SHARE = 1 / 3

# Limits on time and memory
MAX_SAMPLE = 20_000, 4_000_000  # cases and characters that are searched
MAX_SOURCES = 8_000, 1_500_000  # and that phrases are taken from
MAX_UNJUDGED = 1_500, 1_000_000
CASES_PER_USE = 700  # a phrase rarer than this is seldom worth a keyword, and most phrases are
MAX_PHRASES = 20_000
MAX_VALUES = 2_000  # of one field
MAX_FIELD_SOURCES = 4_000, 300_000
MAX_CANDIDATES = 20_000
MAX_RIDGE_CASES = 2_700  # the work grows with the cube of this
MAX_RIDGE_TERMS = 4_000
