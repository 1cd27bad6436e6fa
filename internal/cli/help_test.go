package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	u := newUser(t, "")
	list := u.expect("help", 0)
	commands, err := u.command("completion", "--for", "--", "").Output()
	if err != nil || len(commands) == 0 {
		t.Fatalf("no command is offered: %v", err)
	}
	for line := range strings.Lines(string(commands)) {
		name, summary, _ := strings.Cut(line, "\t")
		if !strings.Contains(list, summary) {
			t.Errorf("the help does not list %s", name)
		}
		u.expect("help "+name, 0, "runnel "+name)
	}
	u.expect("help chek", 2, `did you mean "check"?`)
}

func TestPlugins(t *testing.T) {
	u := newUser(t, "")
	u.expect("plugins", 0, "tail", "flume_taildir")
	u.expect("plugins tail", 0, "<source>\n    @type tail", "path  text; required", "refresh_interval  time; default 60", "no effect: read_lines_limit")
	u.expect("--show-plugin-config input:tail", 0, "path  text; required")
	u.expect("plugins TAILDIR", 0, "a1.sources.r1.type = TAILDIR")
	u.expect("plugins in_tail", 0, "tail input")
	u.expect("plugins out_file", 0, "out_file formatter", "file output")
	u.expect("plugins sink:hdfs", 0, "hdfs.path")
	u.expect("plugins buffer", 0, "flush_interval  time; default 60s")
	u.expect("plugins formatter", 0, "single_value")
	u.expect("plugins tial", 1, `did you mean "tail"?`)
	var described struct {
		Example    string
		Parameters []struct{ Name, Default string }
	}
	u.must(json.Unmarshal([]byte(u.expect("plugins parser:none --json", 0)), &described))
	if p := described.Parameters[0]; p.Name != "message_key" || p.Default != "message" || !strings.Contains(described.Example, "@type none") {
		t.Errorf("got %+v", described)
	}
}

func TestCompletion(t *testing.T) {
	u := newUser(t, "")
	program, err := os.Executable()
	u.must(err)
	u.must(os.Symlink(program, filepath.Join(u.dir, "runnel")))
	for typed, want := range map[string]string{
		"ch":                "check",
		"--dry":             "--dry-run",
		"check --st":        "--strict",
		"try --conf-f":      "--conf-file",
		"tap --at err":      "errors",
		"plugins rewrite_t": "rewrite_tag_filter",
		"check -c ch":       "", // the shell offers files
	} {
		bash := exec.Command("bash", "-c", `source <(./runnel completion bash); COMP_WORDS=(./runnel $0); COMP_CWORD=$((${#COMP_WORDS[@]}-1)); _runnel; echo ${COMPREPLY[*]}`, typed)
		bash.Dir, bash.Env = u.dir, u.command().Env
		if got, err := bash.CombinedOutput(); err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("%s: want %q, got %q, %v", typed, want, got, err)
		}
	}
	u.expect("completion csh", 2, "bash, zsh or fish")
}
