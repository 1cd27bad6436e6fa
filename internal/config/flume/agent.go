// Package flume reads the agent files of Apache Flume, and translates one agent into the section tree.
//
// A source becomes a <source> and a label of its own, which holds its interceptors as filters and
// its selector as a <match>. A channel becomes a label with one <match>, which holds its sinks.
// Every section and parameter has the position of the line that it came from.
package flume

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/lib/suggest"
)

// An Agent says which agent to read, and from where.
type Agent struct {
	Name string
	// Files are read in order, and the last value of a key wins.
	Files []string
	// ConfDir is where flume-env.sh and Hadoop's site files may lie.
	ConfDir string
	// Properties are Java's system properties, from -D.
	Properties map[string]string

	envProblems config.Report // see AdoptEnv
}

// Read returns the agent's section tree. Its problems go into report.
func (a *Agent) Read(report *config.Report) *config.Section {
	for _, problem := range a.envProblems.Problems {
		report.Add(problem)
	}
	var all []*config.Param
	for _, path := range a.Files {
		data, err := os.ReadFile(path)
		if err != nil {
			report.Errorf(config.Pos{}, "", "cannot read the agent file: %v", err)
			return &config.Section{Name: "ROOT"}
		}
		all = append(all, parseProperties(&config.File{Name: path, Text: cleanText(data)}, report)...)
	}
	return a.translate(all, report)
}

// own returns the agent's keys, without its name and with their final values.
func (a *Agent) own(all []*config.Param, report *config.Report) (own keys) {
	s := substituter{properties: map[string]string{}, system: a.Properties}
	last, agents := map[string]*config.Param{}, map[string]bool{}
	for _, p := range all {
		p.Name = trim(p.Name)
		last[p.Name], s.properties[p.Name] = p, p.Value
		if agent, ok := strings.CutSuffix(p.Name, ".channels"); ok && !strings.Contains(agent, ".") {
			agents[agent] = true
		}
	}
	s.filters = strings.Fields(s.properties[a.Name+".configfilters"])
	for _, p := range all {
		name, ours := strings.CutPrefix(p.Name, a.Name+".")
		if agent, rest, _ := strings.Cut(p.Name, "."); !ours && !agents[agent] && isComponentKey(rest) {
			report.Warnf(p.Pos, suggest.Hint(agent, slices.Sorted(maps.Keys(agents))), "there is no agent %q, so this line has no effect", agent)
		}
		if !ours || last[p.Name] != p {
			continue
		}
		if value := s.valueOf(p, report); value != "" {
			own = append(own, &config.Param{Name: name, Value: value, Pos: p.Pos})
		}
	}
	if !agents[a.Name] && !slices.ContainsFunc(own, func(p *config.Param) bool { return isComponentKey(p.Name) }) {
		names := slices.Sorted(maps.Keys(agents))
		hint := cmp.Or(suggest.Hint(a.Name, names), "the agents there are: "+cmp.Or(strings.Join(names, ", "), "none"))
		report.Errorf(config.Pos{}, hint, "there is no agent %q in %s", a.Name, strings.Join(a.Files, " or "))
	}
	return own
}

func isComponentKey(name string) bool {
	list, _, _ := strings.Cut(name, ".")
	return slices.Contains(lists, list)
}

func (s *substituter) valueOf(p *config.Param, report *config.Report) string {
	value, unresolved, err := s.substitute(p.Value)
	if err != nil {
		report.Errorf(p.Pos, "", "%v", err)
		return p.Value
	}
	for _, name := range unresolved {
		hint := ""
		if _, set := os.LookupEnv(name); set {
			hint = "write ${env:" + name + "} for the environment variable"
		}
		if config.LooksSecret(p.Name) && !strings.HasPrefix(name, "env:") {
			name, hint = "...", "" // it may be part of the secret
		}
		if !strings.HasSuffix(p.Name, ".replaceString") { // there, ${name} is a group of the pattern
			report.Warnf(p.Pos, hint, "${%s} has no value, so it stays as it is", name)
		}
	}
	if strings.Contains(p.Value, " #") || strings.Contains(p.Value, "\t#") {
		report.Warnf(p.Pos, "a comment needs a line of its own", "the # and what follows it are part of the value")
	}
	value = trim(value)
	if value == "" {
		report.Warnf(p.Pos, "", "%s has no value, so this line has no effect", p.Name)
	}
	return value
}
