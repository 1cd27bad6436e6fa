package suite

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
)

const sample = `config: a.conf
tests:
  - name: one
    records:
      - &r {text: "7", number: 7, code: 007, real: 1.5, day: 2027-01-04, none: ~, yes: true, list: [1, {a: b}]}
      - *r
    expect:
      - {time: "2027-01-04T13:00:00+01:00", fields: *r, absent: [x]}
`

func TestValuesAreThoseOfJSON(t *testing.T) {
	const want = `{"text":"7","number":7,"code":"007","real":1.5,"day":"2027-01-04","none":null,"yes":true,"list":[1,{"a":"b"}]}` + "\n"
	for name, text := range map[string]string{"plain": sample, "Windows": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n\r\n")} {
		s, err := parse("dir/a.test.yaml", []byte(text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := string(s.Cases[0].sample().Text); got != want+want || s.Config != "dir/a.conf" {
			t.Errorf("%s: read %s with %s", name, s.Config, got)
		}
	}
}

func TestMistakes(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("tests:\n- records:\n  - a: &a [1,1,1,1,1,1,1,1,1,1]\n")
	for c := 'b'; c < 'l'; c++ {
		bomb.WriteString("    " + string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+",", 10) + "]\n")
	}
	for text, want := range map[string]string{
		"":                                       "holds no tests",
		"tests: []":                              "holds no tests",
		"tests: [":                               "line 1",
		"tests: x":                               "t:1: this must be a list",
		"tests: []\n---\ntests: []":              "one YAML document",
		"tests:\n- input: x":                     "t:2: a test needs expect",
		"tests:\n- input: x\n  expect:":          "t:3: this must be a list",
		"tests:\n- expect: []":                   "t:2: a test needs input",
		"tests:\n- input: x\n  input: y":         `t:3: "input" is given twice`,
		"tests:\n- expect: [{recrd: {}}]":        `did you mean "record"?`,
		"tests:\n- expect: [{time: noon}]":       "a time is written as",
		"tests:\n- records: [&a {x: *a, y: *a}]": event.ErrTooDeep.Error(),
		bomb.String():                            "over 1000000 values",
	} {
		if _, err := parse("t", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}

// checkParse holds that whatever is accepted has tests, whose records are JSON objects.
func checkParse(t *testing.T, text []byte) {
	s, err := parse("t", text)
	if err != nil {
		return
	}
	for _, record := range s.Cases[0].records {
		a := new(event.Arena)
		if back, _, err := event.ParseJSONRecord(a, record.AppendJSON(nil, a)); back == nil {
			t.Errorf("%q gives a record that is no JSON object: %v", text, err)
		}
	}
}

func TestDamagedFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		text := []byte(sample)
		text[random.IntN(len(text))] = sample[random.IntN(len(sample))]
		checkParse(t, text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(checkParse)
}

func TestATimeMayBeWrittenAsTryPrintsIt(t *testing.T) {
	for _, text := range []string{"2027-01-04T13:00:00.5Z", "2027-01-04 14:00:00.500000000 +0100", "2027-01-04 13:00:00.5Z", "2027-01-04T14:00:00.5+0100"} {
		s, err := parse("a.yaml", []byte("tests:\n- input: x\n  expect:\n  - time: "+text))
		if err != nil || s.Cases[0].expect[0].time.UnixMilli() != 1799067600500 {
			t.Errorf("%s is not read rightly: %v", text, err)
		}
	}
}
