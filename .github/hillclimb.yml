version: 1
loops:
  # A made-up design-system gap log, kept in its own shape.
  gaplog:
    traces: traces/gaplog/*.json
    select: '.triaged | to_entries[] | .value + {id: .key, text: .value.raw}'
    ranker: rankers/gaplog.yaml
    catch_all: open
