package ruby

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/runnel-log/runnel/event"
)

func TestWhatIsBeyondTheSubsetIsRefusedWithItsPlace(t *testing.T) {
	for template, want := range map[string]string{
		`${record["a"].downcsae}`:             "at byte 15, `downcsae}`: unknown or unsupported method \"downcsae\"; did you mean \"downcase\"?",
		`a ${tag} ${Time.nwo}`:                "at byte 17, `nwo}`: unknown or unsupported method \"Time.nwo\"; did you mean \"Time.now\"?",
		`${Jsn.parse("1")}`:                   `constant "Jsn"; did you mean "JSON"?`,
		`${recorr["a"]}`:                      `did you mean "record"?`,
		`${message}`:                          `for the field, write record["message"]`,
		`${tag.split(".").map(&:upcaes)}`:     `did you mean "upcase"?`,
		`${tag.upcase(:ascii)}`:               "upcase with 1 arguments",
		`${record["a"}`:                       `expected "]"`,
		`${"abc}`:                             "not closed",
		`${tag =~ /(/}`:                       "at byte 10",
		`${def f; end}`:                       `"def" is beyond`,
		`${->(x) { x }}`:                      "lambdas",
		`${@n = 1}`:                           "@n cannot be set",
		`${next}`:                             "belongs in a block",
		"${" + strings.Repeat("[", 1e5) + "}": "nested more than",
	} {
		if _, err := NewProgram(Scope{}).Template(template, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", template, err, want)
		}
	}
}

func TestNothingRunsCommandsOrEvaluatesData(t *testing.T) {
	for _, src := range []string{
		"`true`", `%x(true)`, `system("true")`, `exec("true")`, `spawn("true")`, `IO.popen("true")`, `open("a")`, `Kernel.system("true")`,
		`eval(tag)`, `instance_eval(tag)`, `tag.send(tag)`, `tag.public_send(tag)`, `tag.method(tag)`, `Object.const_get(tag)`, `binding`,
		`require "net/http"`, `require tag`, `Net::HTTP.get(tag)`, `Socket.tcp(tag, 1)`, `URI.open(tag)`, `Marshal.load(tag)`, `$0`,
		`File.read(tag)`, `IO.readlines(tag)`, `File.open(tag) { 1 }`, `File.write(tag, tag)`, `[tag].map(&tag.to_sym)`, `use_nil`,
	} {
		if _, err := compileCode(NewProgram(Scope{}), src); err == nil {
			t.Errorf("%s was accepted", src)
		}
	}
	for _, src := range []string{`File.then { _1.read }`, `[File, "a"].inject(:read)`, `ENV["A"] = "b"`} {
		if got, err := inspect(t, src); err == nil {
			t.Errorf("%s gave %s", src, got)
		}
	}
	const field = `#{1 + 1} ${tag} {"json_class":"String"}`
	p := NewProgram(Scope{})
	e := addSample(t, event.NewBatch(), event.Record{{Key: event.NewKey("a"), Value: event.String(field)}}.AppendJSON(nil, nil))
	if got := mustValue(t, p, e, `<${record["a"]}>`).String(); got != "<"+field+">" {
		t.Errorf("got %s", got)
	}
}

func mustValue(t *testing.T, p *Program, e *event.Event, template string) event.Value {
	t.Helper()
	x, err := p.Template(template, true)
	if err != nil {
		t.Fatal(err)
	}
	v, err := p.Begin(e).Value(x)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestTimeAndMemoryAreBounded(t *testing.T) {
	for src, want := range map[string]string{
		`s = "a" * 1_000_000; loop { s.include?("b") }`:                        "steps",
		`s = "a" * 1_000_000; begin; s.size while true; rescue Exception; end`: "steps",
		`"a" * 2**40`:                          "memory",
		`[1] * 2**40`:                          "memory",
		`Array.new(2**40)`:                     "memory",
		`"a".rjust(2**40)`:                     "memory",
		`a = []; a[2**40] = 1`:                 "memory",
		`"%*d" % [2**40, 1]`:                   "memory",
		`SecureRandom.hex(2**40)`:              "memory",
		`["a" * 2**20] * 2**10`:                "memory",
		`9 ** 9 ** 9`:                          "bits",
		`1 << 2**40`:                           "bits",
		`("9" * 100_000).to_i`:                 "bits",
		`a = []; a << a; a`:                    "holds itself",
		`record["h"]["h"] = record; record`:    "holds itself",
		`Hash.new { |h, k| h[k + 1] }[0]`:      "nested more than",
		`Regexp.new("a" * 100_000).match(tag)`: "longer than",
	} {
		p := NewProgram(Scope{})
		x, err := compileCode(p, src)
		if err == nil {
			_, err = p.Begin(addSample(t, event.NewBatch(), []byte(sampleRecord))).Value(x)
		}
		if failure, ok := errors.AsType[*Error](err); !ok || !strings.Contains(failure.Message, want) {
			t.Errorf("%s: got %v, want %s", src, err, want)
		}
	}
}

func TestWorkOnLargeValuesStaysWithinTheLimits(t *testing.T) {
	got, err := inspect(t, `h = JSON.parse({"a" => (1..20_000).to_h { [_1, _1] }}.to_json)["a"]
		[h.keys.sum { h[_1] }, (h.keys * 2).uniq.size, h.keys.join(" ").split.tally.size, h.keys.join.gsub(/1/, "").size]`)
	if want := "[200010000, 20000, 20000, 70894]"; got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestRecordStoredInItselfIsASnapshot(t *testing.T) {
	p := NewProgram(Scope{})
	e := addSample(t, event.NewBatch(), []byte(`{"a":1}`))
	e.Set(event.NewKey("a"), mustValue(t, p, e, `${[record]}`))
	if got := string(e.Record().AppendJSON(nil, e.Arena())); got != `{"a":[{"a":1}]}` {
		t.Errorf("got %s", got)
	}
}

func TestPreparedValuesAreSharedAndFrozen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "names.json")
	if err := os.WriteFile(path, []byte(`{"de":["Germany"]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	p := NewProgram(Scope{EventTime: true})
	err := p.Prepare(`@names = JSON.parse(File.read("` + path + `")); @big = (1..99).to_h { [_1, -_1] }; @t = Time.at(0); @names["x"] = @t`)
	if err != nil {
		t.Fatal(err)
	}
	x, err := p.Template(`${[@names["de"][0], @big[70], @t.utc.year, @unset, time + 1, time.nsec, (@names["de"] << 1 rescue $!.class)]}`, true)
	if err != nil {
		t.Fatal(err)
	}
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			v, err := p.Begin(addSample(t, event.NewBatch(), []byte(`{}`))).Value(x)
			if want := `["Germany", -70, 1970, nil, 1594336206, 12345678, "FrozenError"]`; v.String() != want {
				t.Errorf("got %s, %v", v, err)
			}
		})
	}
	runs.Wait()
}

var commonExpressions = map[string]string{
	"field":    `${record["level"]}`,
	"nested":   `${record["client"]["ip"]}`,
	"divide":   `${record["total"] / record["count"]}`,
	"downcase": `${record["level"].downcase}`,
	"ternary":  `${record["status"] >= 400 ? "failure" : "success"}`,
	"dig":      `${record.dig("client", "ip") || "unknown"}`,
	"text":     `${tag_parts[1]}-${record["client"]["ip"]}:${record["f"].round(1)}`,
	"split":    `${record["m"].split(" ")[1].split("?").first}`,
	"gsub":     `${record["m"].gsub(/\d+/, "N")}`,
	"match":    `${record["m"] =~ /took (\d+)ms/ ? $1.to_i : nil}`,
	"time":     `${time.utc.strftime("%Y.%m.%d")} ${time.iso8601(3)}`,
	"lookup":   `${{404 => "gone", 200 => "fine"}[record["status"]]}`,
	"blocks":   `${record["h"].select { |_, v| v > 1 }.map { |k, v| "#{k}=#{v}" }.join("&")}`,
	"json":     `${JSON.parse(record["json"])["a"].to_json}`,
	"digest":   `${Digest::SHA256.hexdigest(record["m"])}`,
	"format":   `${"%.2f %05d" % [record["f"], record["status"]]}`,
	"write":    `${record["client"]["seen"] = true; record["client"]}`,
	"rescue":   `${record["absent"]["a"] rescue "none"}`,
}

// evaluator returns a function that evaluates a template for a batch of events.
func evaluator(tb testing.TB, template string, events int) func() {
	p := NewProgram(Scope{})
	x, err := p.Template(template, true)
	if err != nil {
		tb.Fatal(err)
	}
	b, sample := event.NewBatch(), addSample(tb, event.NewBatch(), []byte(sampleRecord))
	b.Tag = sample.Tag
	return func() {
		for range events {
			if _, err := p.Begin(b.Add(sample.Time, sample.Record())).Value(x); err != nil {
				tb.Fatal(err)
			}
		}
		b.Reset()
	}
}

func TestCommonExpressionsAllocateNothing(t *testing.T) {
	for name, template := range commonExpressions {
		if allocations := testing.AllocsPerRun(20, evaluator(t, template, 50)); allocations > 0 {
			t.Errorf("%s: %v allocations for 50 events", name, allocations)
		}
	}
}

func BenchmarkExpression(b *testing.B) {
	const events = 100
	for _, name := range keysOf(commonExpressions) {
		b.Run(name, func(b *testing.B) {
			evaluate := evaluator(b, commonExpressions[name], events)
			for b.Loop() {
				evaluate()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/event")
		})
	}
}
