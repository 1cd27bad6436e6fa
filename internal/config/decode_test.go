package config_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/config/fluent"
	"github.com/runnel-log/runnel/plugin"
)

type settings struct {
	Name   string        `param:"name,required" alias:"title"`
	Key    string        `param:"key,secret"`
	Mode   string        `param:"mode" default:"fast" enum:"fast,safe"`
	Port   int           `param:"port" default:"80"`
	Wait   time.Duration `param:"wait"`
	Size   plugin.Size   `param:"size"`
	On     bool          `param:"on"`
	List   []string      `param:"list"`
	Hash   plugin.Hash   `param:"hash"`
	Rules  []string      `param:"rule,numbered"`
	Server []struct {
		Host string `param:"host" default:"here"`
	} `section:"server"`

	_ plugin.Unneeded    `param:"threads" doc:"There is no pool."`
	_ plugin.Unsupported `param:"magic" default:"false" doc:"Use a spell."`
}

func decode(text string) (s settings, tree *config.Section, problems string) {
	report := new(config.Report)
	tree = &config.Section{Name: "test"}
	(&fluent.Reader{Report: report}).ReadText(tree, "a.conf", text)
	(&config.Decoder{Report: report}).Decode(tree, &s)
	for _, p := range report.Sorted() {
		problems += map[bool]string{true: "warning: ", false: "error: "}[p.Warning] + p.Show()
	}
	return s, tree, problems
}

func TestParametersFillTheirFields(t *testing.T) {
	s, _, problems := decode("title a\nwait 2m\nsize 8K\non\nlist a, b\nhash {\"a\":1}\nrule2 y\nrule1 x\nthreads 4\nmagic no\n<server>\n</server>\n<server>\nhost there\n</server>")
	const want = "a fast 80 2m0s 8192 true [a b] [{a 1}] [x y] [{here} {there}]\n"
	if got := fmt.Sprintln(s.Name, s.Mode, s.Port, s.Wait, s.Size, s.On, s.List, s.Hash, s.Rules, s.Server); got != want || problems != "" {
		t.Errorf("got  %swant %s%s", got, want, problems)
	}
}

func TestProblemsSayWhatToDo(t *testing.T) {
	for text, want := range map[string][]string{
		"port 1":                     {"error: ", `"name"`},
		"name a\nmode saef":          {"error: a.conf:2:", "| mode saef", "safe"},
		"name a\non maybe":           {"error: a.conf:2:", "neither true nor false"},
		"name a\nmagic true":         {"error: a.conf:2:", "Use a spell."},
		"name a\nprot 1":             {"warning: a.conf:2:", `did you mean "port"?`},
		"name a\n<sever>\n</sever>":  {"warning: a.conf:2:", `did you mean "server"?`},
		"name a\nwait 1.5h\nport 8x": {"warning: a.conf:2:", "18000 seconds", "warning: a.conf:3:"},
	} {
		_, _, problems := decode(text)
		for _, part := range want {
			if !strings.Contains(problems, part) {
				t.Errorf("%q: %q is missing from:\n%s", text, part, problems)
			}
		}
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	_, tree, problems := decode("name https://me:hunter2@host/?api_key=hunter2\nkey hunter2\npasword hunter2\nlist me:hunter2@a,b\nport 1")
	if shown := tree.Dump() + problems; strings.Contains(shown, "hunter2") || !strings.Contains(shown, "@host") || !strings.Contains(shown, "port 1") {
		t.Error(shown)
	}
}

func TestAnUnknownPluginsHintNamesNoFlumeType(t *testing.T) {
	for _, name := range []string{"flume_hinted", "hinted"} {
		plugin.RegisterFilter(name, "Does nothing.", func(plugin.Env, struct{}) (plugin.Filter, error) { return nil, nil })
	}
	report, tree := new(config.Report), &config.Section{Name: "filter"}
	(&fluent.Reader{Report: report}).ReadText(tree, "a.conf", "@type zzz")
	(&config.Decoder{Report: report}).Plugin(plugin.KindFilter, tree, nil)
	if shown := report.Sorted()[0].Show(); !strings.Contains(shown, "the filters are hinted") || strings.Contains(shown, "flume") {
		t.Error(shown)
	}
}

func TestALineWithASecretIsMaskedWhateverItsProblem(t *testing.T) {
	for _, line := range []string{`key "hunter2\q"`, `key 'hunter2' x`, `key=hunter2`, `key:hunter2`, `client_key_pass "hunter2`} {
		_, tree, problems := decode("name a\n" + line)
		if shown := problems + tree.Dump(); !strings.Contains(problems, "a.conf:2") || strings.Contains(shown, "hunter2") {
			t.Errorf("%s gives:\n%s", line, shown)
		}
	}
}

func TestALongLineIsShownAroundItsProblem(t *testing.T) {
	_, _, problems := decode(`name "` + strings.Repeat("é", 5000) + `"!` + strings.Repeat("z", 5000))
	lines := strings.Split(problems, "\n")
	text, mark := []rune(lines[1]), strings.Index(lines[2], "^")
	if len(text) > 300 || mark >= len(text) || text[mark] != '!' {
		t.Error(problems)
	}
}
