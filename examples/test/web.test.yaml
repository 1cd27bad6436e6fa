# Run with: runnel test examples/test
config: fluent.conf
tests:
  - name: a request is parsed and archived without its user
    input: |
      10.0.0.1 - ann [04/Jan/2027:13:00:00 +0000] "GET /cart HTTP/1.1" 200 512 "-" "curl/8.5"
    expect:
      - output: archive
        tag: web.ok
        time: 2027-01-04T13:00:00Z
        record:
          {remote: 10.0.0.1, host: "-", method: GET, path: /cart, code: 200, size: 512, referer: "-", agent: curl/8.5}

  - name: a server error raises an alert
    records:
      - {path: /pay, code: 503, user: ann}
    expect:
      - output: alerts
        fields: {code: 503}
        absent: [user]

  - name: health checks are dropped
    records:
      - {path: /health, code: 200}
    expect: []

  - name: a line of another format fails
    input: not an access log
    expect:
      - error: pattern not matched
