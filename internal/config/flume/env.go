package flume

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/runnel-log/runnel/internal/config"
)

// envSyntax holds the patterns for a line that assigns a variable, and for the quoted and bare parts of its value.
var envSyntax = sync.OnceValue(func() (s struct{ assignment, part *regexp.Regexp }) {
	const (
		variable = `\$\w+|\$\{\w+\}`
		part     = `'[^']*'|"(?:[^"$\\` + "`" + `]|` + variable + `)*"|(?:[^\s'"$\\;&|<>()~` + "`" + `]|` + variable + `)+`
	)
	s.assignment = regexp.MustCompile(`^(export\s+)?(\w+)(=((?:` + part + `)*))?(\s+#.*)?$`)
	s.part = regexp.MustCompile(part)
	return s
})

// AdoptEnv takes what flume-env.sh exports into the environment, and the -D options in its JAVA_OPTS as properties.
// The file is not run: what only a shell could tell is left out, and Read warns of it.
func (a *Agent) AdoptEnv() {
	if a.ConfDir == "" {
		return
	}
	path := filepath.Join(a.ConfDir, "flume-env.sh")
	data, err := os.ReadFile(path)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			a.envProblems.Warnf(config.Pos{}, "", "%v", err)
		}
		return
	}
	variables := adoptVariables(&config.File{Name: path, Text: cleanText(data)}, &a.envProblems)
	given := map[string]string{}
	for option := range strings.FieldsSeq(variables["JAVA_OPTS"]) {
		if property, ok := strings.CutPrefix(option, "-D"); ok {
			name, value, _ := strings.Cut(property, "=")
			given[name] = value
		}
	}
	for name, value := range given {
		if _, overruled := a.Properties[name]; !overruled {
			a.Properties[name] = value
		}
	}
}

// adoptVariables reads a script up to its first command, and returns the variables that it sets.
func adoptVariables(file *config.File, report *config.Report) shellVariables {
	const hint = "set such variables in the service's environment"
	variables, number, joined := shellVariables{}, 0, ""
	for line := range strings.SplitSeq(file.Text, "\n") {
		number++
		if joined == "" && strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		if begun, goesOn := strings.CutSuffix(joined+line, `\`); goesOn {
			joined = begun
			continue
		}
		line, joined = strings.TrimSpace(joined+line), ""
		if line == "" || variables.assign(line) {
			continue
		}
		pos := config.Pos{File: file, Line: number}
		name, _, assigns := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		if !assigns || strings.ContainsAny(name, " \t") {
			report.Warnf(pos, hint, "this line needs a shell, so it and the rest of the file have no effect")
			break
		}
		report.Warnf(pos, hint, "the value of %s needs a shell, so it is not set", name)
	}
	return variables
}

type shellVariables map[string]string

// assign obeys a line such as export NAME="text $OTHER", and reports whether it was one.
func (v shellVariables) assign(line string) bool {
	m := envSyntax().assignment.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	exports, name, assigns, written := m[1] != "", m[2], m[3] != "", m[4]
	if !exports && !assigns {
		return false
	}
	if assigns {
		v[name] = envSyntax().part.ReplaceAllStringFunc(written, v.expand)
	}
	_, inherited := os.LookupEnv(name)
	if value, set := v[name]; set && (inherited || exports) {
		return os.Setenv(name, value) == nil
	}
	return true
}

func (v shellVariables) expand(part string) string {
	if part[0] == '\'' {
		return strings.Trim(part, "'")
	}
	return os.Expand(strings.Trim(part, `"`), func(name string) string {
		if value, ok := v[name]; ok {
			return value
		}
		return os.Getenv(name)
	})
}
