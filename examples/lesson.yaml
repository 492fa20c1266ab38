# SYNTHETIC: an invented lesson, to show the shape of a draft. No check was run.
id: worker-never-exits
title: Worker never exits after its last job
tags: [subprocess, synthetic]
symptoms:
  - "TimeoutExpired: worker still running after 30 s"
aliases: [hangs at shutdown, 进程不退出]
problem: The test run hangs once the last job is done.
rootCause: The parent kept the worker's stdin open, so the worker waited for more input.
resolution: Close stdin before waiting for the worker.
whenToUse: A child that reads a pipe does not exit. Not for a child blocked on the network.
verification:
  command: python -m pytest tests/test_worker.py
  result: "SYNTHETIC: invented for this example; no check was run."
files:
  - src/worker.py
