# Every role is played by a script, not a model. For a real agent, run with --provider claude, or change `provider`.
provider: stand-in
providers:
  stand-in: {command: [python3, stand_in.py]}
checks:
  - python3 -m unittest
