package syslog

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
)

func build(t testing.TB, params string) plugin.Parser {
	return parsingtest.New(t, "@type syslog\nutc\n"+params)
}

// The format has a year, so that the results do not depend on the present.
const dated, stampText, instant = "time_format %Y %b %d %H:%M:%S\n", "2021 Mar  7 04:05:06", "2021-03-07T04:05:06Z "

func TestRFC3164(t *testing.T) {
	parsingtest.Check(t, build(t, dated+"with_priority\nkeep_time_key"), map[string]string{
		"<86>" + stampText + " db sshd[812]:  ann : in\r\n": instant + `{"pri":86,"time":"2021 Mar 7 04:05:06","host":"db","ident":"sshd","pid":"812","message":"ann : in"}`,
		"<0>" + stampText + " db cron no colon":             instant + `{"pri":0,"time":"2021 Mar 7 04:05:06","host":"db","ident":"cron","message":"no colon"}`,
		stampText + " db cron: no priority":                 "no match",
		"<1000>" + stampText + " db cron: x":                "no match",
		"<1>2021 Mar":                                       "error: invalid syslog message",
		"<1>2021 Mar 99 04:05:06 db cron: x":                "error: invalid time",
	})
}

func TestRFC3164ByTheStringEngine(t *testing.T) {
	const params = dated + "with_priority\nparser_engine string\n"
	parsingtest.Check(t, build(t, params), map[string]string{
		"<13>" + stampText + " mx imap[ab]: Login: bo\n": instant + `{"host":"mx","pri":13,"ident":"imap","pid":"ab","message":"Login: bo"}`,
		"<13>" + stampText + " mx imap Login: bo":        instant + `{"host":"mx","pri":13,"ident":"imap","message":"Login: bo"}`,
		"<13>" + stampText + " mx word":                  instant + `{"host":"mx","pri":13,"message":"word"}`,
	})
	parsingtest.Check(t, build(t, params+"support_colonless_ident false"), map[string]string{
		"<13>" + stampText + " mx imap Login": instant + `{"host":"mx","pri":13,"message":"imap Login"}`,
	})
}

func TestRFC5424(t *testing.T) {
	const params, head = "message_format rfc5424\nwith_priority\n", "<14>1 2022-08-24T05:14:17"
	const fields = `"host":"h","ident":"a","pid":"1","msgid":"m"`
	parsingtest.Check(t, build(t, params), map[string]string{
		head + ".5-07:00 h a 1 m - two\nlines\n": `2022-08-24T12:14:17.5Z {"pri":14,` + fields + `,"extradata":"-","message":"two\nlines"}`,
		head + `Z h a 1 m [x k="\] "][y] [text]`: `2022-08-24T05:14:17Z {"pri":14,` + fields + `,"extradata":"[x k=\"\\] \"][y]","message":"[text]"}`,
		head + "Z h a 1 m [x]":                   `2022-08-24T05:14:17Z {"pri":14,` + fields + `,"extradata":"[x]"}`,
		head + "Z h a 1 m no data":               "no match",
		"<14>1 - h a 1 m - no time":              `error: invalid time "-" for the format "%Y-%m-%dT%H:%M:%S.%L%z"`,
	})
	parsingtest.Check(t, build(t, params+"parser_engine string\nkeep_time_key"), map[string]string{
		head + `Z h a 1 m [x k="\"v"] text`: `2022-08-24T05:14:17Z {` + fields + `,"pri":14,"extradata":"[x k=\"\"v\"]","message":"text","time":"2022-08-24T05:14:17Z"}`,
	})
}

func TestAutoChoosesForEachMessage(t *testing.T) {
	for _, engine := range []string{"regexp", "string"} {
		p := build(t, "message_format auto\nwith_priority\nparser_engine "+engine)
		for text, want := range map[string]string{line3164: `"ident":"sshd"`, line5424: `"msgid":"ID47"`, "<1>Mar 17 04:05:06.25 h a: b": "-03-17T04:05:06Z"} {
			if got := parsingtest.Show(p, text); !strings.Contains(got, want) {
				t.Errorf("%s, %q: got %s", engine, text, got)
			}
		}
	}
}

func TestALongMessageOfOpenBracketsIsRefusedInOnePass(t *testing.T) {
	text := "2022-08-24T05:14:17Z " + strings.Repeat("[a ", 1<<20)
	if got := parsingtest.Show(build(t, "message_format rfc5424"), text); got != "no match" {
		t.Errorf("got %.100s", got)
	}
}

// The scanners stand for these patterns, which say what may follow the time.
var patterns = map[string]string{
	"rfc3164": `(?<host>[^ ]*) (?<ident>[^ :\[]*)(?:\[(?<pid>\d+)\])?(?:[^:]*:)? *(?<message>.*)$`,
	"rfc5424": `(?m)(?<host>[!-~]{1,255}) (?<ident>[!-~]{1,48}) (?<pid>[!-~]{1,128}) (?<msgid>[!-~]{1,32}) ` +
		`(?<extradata>-|(?:\[.*?(?<!\\)\])+)(?: (?<message>.+))?\z`,
}

func TestTheScannersAgreeWithTheirPatterns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for format, pattern := range patterns {
		p, re := build(t, "time_format %s\nmessage_format "+format), regex.MustCompile(pattern, 0)
		for range 20000 {
			text := parsingtest.Jumble(random, 14, "a ", "a ", "b c ", "- ", "[1]", "[", "]", `\`, ":", " ", "-", "é", "\n", strings.Repeat("w", 31))
			want, offsets := "no match", make([]int, 2*re.NumGroups()+2)
			if found, err := re.Find([]byte(text), 0, offsets); err != nil {
				t.Fatal(err)
			} else if found {
				want = showMatch(re.Names(), text, offsets)
			}
			if _, got, _ := strings.Cut(parsingtest.Show(p, "60 "+text), "Z "); got != strings.TrimPrefix(want, "no match") {
				t.Fatalf("%s, %q:\n got %s\nwant %s", format, text, got, want)
			}
		}
	}
}

func showMatch(names []string, text string, offsets []int) string {
	r := make(event.Record, 0, mostFields)
	for i, name := range names {
		if name != "" && offsets[2*i] >= 0 {
			value := text[offsets[2*i]:offsets[2*i+1]]
			if name == "message" {
				value = strings.TrimSuffix(value, "\n")
			}
			r = with(r, event.NewKey(name), []byte(value))
		}
	}
	return string(r.AppendJSON(nil, new(event.Arena)))
}

func FuzzParse(f *testing.F) {
	var parsers []plugin.Parser
	for _, params := range []string{"message_format auto\nwith_priority", "message_format rfc5424", "keep_time_key"} {
		parsers = append(parsers, build(f, params), build(f, params+"\nparser_engine string"))
	}
	parsingtest.Fuzz(f, parsers, line3164, line5424, line3164[4:], line5424[7:])
}

const (
	line3164 = "<86>Mar  7 04:05:06 web1 sshd[812]: Accepted publickey for ann from 192.0.2.5 port 50022"
	line5424 = `<165>1 2022-08-24T05:14:15.003Z app1.example.org billing 8710 ID47 [origin ip="192.0.2.9"] invoice 4711 was sent to the customer`
)

func auto(t testing.TB, engine string) plugin.Parser {
	return build(t, fmt.Sprintf("message_format auto\nwith_priority\nparser_engine %s", engine))
}

func TestAllocatesNothing(t *testing.T) {
	for _, text := range []string{line3164, line5424, strings.Replace(line5424, ".003", "", 1)} {
		parsingtest.CheckNoAllocation(t, auto(t, "regexp"), text)
		parsingtest.CheckNoAllocation(t, auto(t, "string"), text)
	}
}

func BenchmarkParse(b *testing.B) {
	parsingtest.Benchmark(b, auto(b, "regexp"), line3164)
	parsingtest.Benchmark(b, auto(b, "regexp"), line5424)
}
