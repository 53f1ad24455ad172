version: 1
loops:
  janitor:
    traces: traces/*.json
    harness: [prompt.md]
    eval:
      tasks: evals/tasks.jsonl
      run: python3 -IS evals/run.py
      frozen: [evals/**]
      jobs: 2
