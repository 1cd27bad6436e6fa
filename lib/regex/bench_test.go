package regex

import (
	"fmt"
	"strings"
	"testing"
)

const (
	nginxPattern   = `^(?<remote>[^ ]*) (?<host>[^ ]*) (?<user>[^ ]*) \[(?<time>[^\]]*)\] "(?<method>\S+)(?: +(?<path>[^\"]*?)(?: +\S*)?)?" (?<code>[^ ]*) (?<size>[^ ]*)(?: "(?<referer>[^\"]*)" "(?<agent>[^\"]*)"(?:\s+\"?(?<forwarded>[^\"]*)\"?)?)?$`
	escapedPattern = `^(?<host>[^ ]*) [^ ]* (?<user>[^ ]*) \[(?<time>[^\]]*)\] "(?<request>(?:[^\"]|\\")*)" (?<code>\d+) (?<size>\d+) "(?<referer>(?:[^\"]|\\")*)" "(?<agent>(?:[^\"]|\\")*)"$`
	appPattern     = `^(?<time>\d{4}-\d{2}-\d{2} \d{2}:\d{2}:\d{2}\.\d+)\s+(?<pid>\d+)\s+(?<level>[A-Z]+)\s+(?<module>\S+)\s+\[(?<request>[^\]]*)\]\s+(?<message>.*)$`

	// As a grok pattern is, once written out.
	piecesPattern = `(?<client>(?<!\d)(?:(?:[01]\d{0,2}|2(?:[0-4]\d?|5[0-5]?|[6-9])?|[3-9]\d?)\.?){4}(?!\d)|\b[a-z][-a-z\d]{0,62}) (?<user>[-.\w]+) [-.\w]+ ` +
		`\[(?<time>(?:0[1-9]|[12]\d?|3[01]?)/\b(?:Apr|Aug|Dec|Feb|Jan(?:uary)?|Ju[nl])\b/\d\d(?:\d\d)?:(?:[01]\d?|2[0-3]?):[0-5]\d:[0-5]\d?(?:[.:]\d+)?(?!\d) [-+]?\d+)\] ` +
		`"(?:(?<verb>\b\w+\b) (?<path>\S+)(?: HTTP/(?<version>(?<![-+.\d])[-+]?\d++(?:\.\d++)?+))?|(?<raw>.*?))" (?:-|(?<code>(?<![-+.\d])[-+]?\d++)) \d+ ` +
		`(?<referrer>(?<!\\)"[^"\\]*+(?:\\.[^"\\]*+)*+")`
)

func (g *generator) word() string {
	return g.pick("cart", "orders", "users", "search", "payment", "db", "inventory", "session", "cache", "retry", "request", "the")
}

func (g *generator) accessLine() string {
	return fmt.Sprintf(`198.51.100.%d - - [04/Jan/2027:10:00:%02d +0000] "%s /api/%s/%d?id=%x HTTP/1.1" %s %d "https://shop.example/%s" "%s"`,
		g.IntN(255), g.IntN(60), g.pick("GET", "GET", "POST", "DELETE"), g.word(), g.IntN(100000), g.Uint32(), g.pick("200", "404"), g.IntN(50000), g.word(),
		g.pick("curl/8.5.0", "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
			"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0 Safari/537.36"))
}

func (g *generator) appLine() string {
	words := []string{fmt.Sprintf("2027-01-04 10:00:%02d.%03d %d %s %s.%s [%x]", g.IntN(60), g.IntN(1000), 1000+g.IntN(30000), g.pick("INFO", "WARN", "DEBUG"), g.word(), g.word(), g.Uint64())}
	for range 8 + g.IntN(12) {
		words = append(words, g.word())
	}
	return strings.Join(words, " ")
}

var workloads = []struct {
	name, pattern string
	line          func(*generator) string
	matches       bool
}{
	{"nginx", nginxPattern, (*generator).accessLine, true},
	{"nginx-mismatch", nginxPattern, (*generator).appLine, false},
	{"escaped-quotes", escapedPattern, (*generator).accessLine, true},
	{"application", appPattern, (*generator).appLine, true},
	{"greedy-dots", `^(?<a>.*) \[(?<b>.*)\] (?<c>.*)$`, (*generator).appLine, true},
	{"lazy-dots", `^(?<a>.*?) \[(?<b>.*?)\] (?<c>.*?)$`, (*generator).appLine, true},
	{"lazy-to-blanks", `^\s*(?<a>\S+)\s+(?<b>.*?)\s*$`, (*generator).appLine, true},
	{"alternatives", `^(?<a>[^ ]+) (?<b>[^ ]+) \d+ (?<c>INFO|WARN|DEBUG) (?<d>.*)$`, (*generator).appLine, true},
	{"small-pieces", piecesPattern, (*generator).accessLine, true},
	{"look-around", `(?<![\w.])(?<pid>(?>\d+)) (?!TRACE)(?<level>\w+) .*?\[`, (*generator).appLine, true},
	{"first-line", `^\d{4}-\d{2}-\d{2}`, (*generator).appLine, true},
	{"path", `^\/healthz`, func(g *generator) string { return "/api/" + g.word() }, false},
	{"literal", `timeout`, (*generator).appLine, false},
	{"inner-literal", `\w+ timeout \d+`, (*generator).appLine, false},
	{"alternation", `error|fatal|panic|timeout`, (*generator).appLine, false},
	{"alternation-any-case", `(?i)error|fatal|panic|timeout`, (*generator).appLine, false},
}

func BenchmarkFind(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			re, g, caps := MustCompile(w.pattern, 0), newGenerator(1), make([]int, 64)
			var lines [4096][]byte
			for i := range lines {
				lines[i] = []byte(w.line(g))
			}
			for i := 0; b.Loop(); i++ {
				if found, _ := re.Find(lines[i%len(lines)], 0, caps); found != w.matches {
					b.Fatalf("%q: got %v", lines[i%len(lines)], found)
				}
			}
		})
	}
}

func BenchmarkNestedRepeats(b *testing.B) {
	re := MustCompile(`^(?:\w+\s?)*$`, 0)
	for _, size := range []int{200, 200_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			text := []byte(strings.Repeat("a", size) + "!")
			for b.Loop() {
				if found, err := re.Match(text); found || err != nil {
					b.Fatal(found, err)
				}
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	for b.Loop() {
		MustCompile(nginxPattern, 0)
	}
}

func TestSearchingAllocatesNothing(t *testing.T) {
	for _, w := range workloads {
		re, line := MustCompile(w.pattern, 0), []byte(w.line(newGenerator(1)))
		allocations := testing.AllocsPerRun(10, func() {
			var caps [64]int
			found, _ := re.Find(line, 0, caps[:])
			if matches, _ := re.Match(line); found != w.matches || matches != w.matches {
				t.Errorf("%s: got %v and %v", w.name, found, matches)
			}
		})
		if allocations > 0 {
			t.Errorf("%s: %v allocations", w.name, allocations)
		}
	}
}
