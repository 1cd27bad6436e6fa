config: agent.properties
agent: a1
tests:
  - name: the level of a line chooses its sink
    input: |
      ERROR: disk is full
      all is well
    expect:
      - output: alerts
        record: {message: "ERROR: disk is full", headers: {level: ERROR}}
      - output: archive
        record: {message: all is well, headers: {}}
