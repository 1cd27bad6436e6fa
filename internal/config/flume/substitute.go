package flume

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/lib/javatime"
	"github.com/runnel-log/runnel/lib/timefmt"
)

// Limits on one value, which might otherwise double with each property that it names.
const (
	maxSubstitutions = 1000
	maxValueSize     = 1 << 20
)

// A substituter expands the ${...} in values.
type substituter struct {
	properties map[string]string // as they are written
	system     map[string]string // from -D
	filters    []string          // the names of the agent's config filters

	// Of the value at hand.
	open       []string
	steps      int
	unresolved []string
}

// substitute returns the value, and the references in it that stay as they are since nothing answers to them.
func (s *substituter) substitute(text string) (value string, unresolved []string, err error) {
	s.open, s.steps, s.unresolved = nil, 0, nil
	value, err = s.expand(text)
	return value, s.unresolved, err
}

func (s *substituter) expand(text string) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = after
			continue
		}
		end := closingBrace(after)
		if end < 0 {
			return out.String() + "${" + after, nil
		}
		value, err := s.resolve(after[:end])
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		if out.Len() > maxValueSize {
			return "", errors.New("the value grows beyond 1 MB")
		}
		text = after[end+1:]
	}
}

func closingBrace(text string) int {
	for i, depth := 0, 0; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], "${"):
			depth++
		case text[i] == '}' && depth == 0:
			return i
		case text[i] == '}':
			depth--
		}
	}
	return -1
}

// resolve returns what stands in for ${reference}.
func (s *substituter) resolve(reference string) (string, error) {
	s.steps++
	if s.steps > maxSubstitutions {
		return "", fmt.Errorf("the value takes more than %d substitutions", maxSubstitutions)
	}
	expanded, err := s.expand(reference)
	if err != nil {
		return "", err
	}
	name, fallback, hasFallback := strings.Cut(expanded, ":-")
	value, found, err := s.lookUp(name)
	switch {
	case err != nil:
		return "", err
	case !found && hasFallback:
		return fallback, nil
	case !found:
		s.unresolved = append(s.unresolved, name)
		return "${" + reference + "}", nil
	case slices.Contains(s.open, name):
		return "", fmt.Errorf("${%s} is defined by itself", name)
	}
	s.open = append(s.open, name)
	value, err = s.expand(value)
	s.open = s.open[:len(s.open)-1]
	return value, err
}

func (s *substituter) lookUp(name string) (value string, found bool, err error) {
	source, key, _ := strings.Cut(name, ":")
	switch strings.ToLower(source) {
	case "env":
		value, found = os.LookupEnv(key)
		return value, found, nil
	case "sys":
		value, found = s.systemProperty(key)
		return value, found, nil
	case "date":
		format, err := javatime.Strftime(key)
		return string(timefmt.NewLayout(format).Append(nil, time.Now())), true, err
	}
	if filter, key, ok := strings.Cut(name, "["); ok && slices.Contains(s.filters, filter) {
		value, found = os.LookupEnv(strings.Trim(key, `'"]`))
		return value, found, nil
	}
	value, found = s.properties[name]
	if !found && strings.HasSuffix(s.system["propertiesImplementation"], ".EnvVarResolverProperties") {
		value, found = os.LookupEnv(name)
	}
	return value, found, nil
}

// systemProperty knows those of the JVM's own that paths are built from.
func (s *substituter) systemProperty(name string) (string, bool) {
	if value, ok := s.system[name]; ok {
		return value, true
	}
	switch name {
	case "user.home":
		return os.LookupEnv("HOME")
	case "user.name":
		return os.LookupEnv("USER")
	case "user.dir":
		dir, err := os.Getwd()
		return dir, err == nil
	case "java.io.tmpdir":
		return "/tmp", true
	}
	return "", false
}
