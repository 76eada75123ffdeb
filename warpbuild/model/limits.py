"""How large a project's input may be. The manual states these; they may rise, never fall."""

FILE_BYTES = 1 << 20
YAML_DEPTH = 32
YAML_VALUES = 10_000  # with aliases written out

EXPRESSION_CHARACTERS = 4096
EXPRESSION_DEPTH = 100  # this and the next count through the definitions of names
EXPRESSION_TERMS = 2000

# Of one kernel.
VARIANTS = 4096  # before `build_if`
CASES = 64
ITEMS = 64  # each of arguments, `let` values and steps
CHOICE_BITS = 64  # one for each axis value that the arguments choose
RANK = 8  # of a shape
REPEATS = 65_536  # of a step
CANDIDATES = 4096  # variants times the values of their tunables, for the dtypes that are timed
TUNED_RULES = 256  # for one processor
ITEM_TABLE_WORDS = 384  # of 8 bytes: what a launch can tell of the items of lists

# Of one launch, on every GPU.
THREADS = 1024  # in a block
BLOCKS = ((1 << 31) - 1, 65_535, 65_535)  # along each axis of the grid

# Of one kernel for one target, over all of its variants.
RENDERED_CHARACTERS = 16 << 20
RENDERED_LINES = 400_000
LOOP_STEPS = 1_000_000
MACRO_CALLS = 200_000
