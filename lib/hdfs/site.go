package hdfs

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A Site holds the properties of Hadoop's core-site.xml and hdfs-site.xml.
type Site map[string]string

// LoadSite reads each of the two files from the first folder that has it: dir, $HADOOP_CONF_DIR,
// etc/hadoop and conf in $HADOOP_HOME, then the folder of Hadoop's packages. Neither need exist.
func LoadSite(dir string) (Site, error) {
	dirs := []string{dir, os.Getenv("HADOOP_CONF_DIR")}
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		dirs = append(dirs, filepath.Join(home, "etc", "hadoop"), filepath.Join(home, "conf"))
	}
	dirs = append(dirs, "/etc/hadoop/conf")
	site := Site{}
	for _, name := range []string{"core-site.xml", "hdfs-site.xml"} {
		for _, dir := range dirs {
			path := filepath.Join(dir, name)
			if _, err := os.Stat(path); dir == "" || errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err := site.read(path, 0); err != nil {
				return nil, fmt.Errorf("reading Hadoop's configuration: %w", err)
			}
			break
		}
	}
	return site, nil
}

func (s Site) read(path string, depth int) error {
	const deepest = 8
	if depth > deepest {
		return fmt.Errorf("%s: includes are nested more than %d deep", path, deepest)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var content struct {
		Items []struct {
			XMLName        xml.Name
			Name           string    `xml:"name"`
			Value          string    `xml:"value"`
			NameAttribute  string    `xml:"name,attr"`
			ValueAttribute string    `xml:"value,attr"`
			Href           string    `xml:"href,attr"`
			Fallback       *struct{} `xml:"fallback"`
		} `xml:",any"`
	}
	decoder := xml.NewDecoder(file)
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // what we need of it is ASCII
	if err := decoder.Decode(&content); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, item := range content.Items {
		if item.XMLName.Local != "include" {
			s[strings.TrimSpace(cmp.Or(item.Name, item.NameAttribute))] = strings.TrimSpace(cmp.Or(item.Value, item.ValueAttribute))
			continue
		}
		included := strings.TrimPrefix(item.Href, "file:")
		if !filepath.IsAbs(included) {
			included = filepath.Join(filepath.Dir(path), included)
		}
		if err := s.read(included, depth+1); err != nil && (item.Fallback == nil || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return nil
}

// Get returns a property, with ${other.property} and ${env.NAME} filled in.
func (s Site) Get(name string) string {
	const mostSubstitutions = 20
	value := s[name]
	for range mostSubstitutions {
		before, rest, _ := strings.Cut(value, "${")
		inner, after, found := strings.Cut(rest, "}")
		filling, known := s[inner]
		if variable, isEnv := strings.CutPrefix(inner, "env."); isEnv {
			variable, fallback, _ := strings.Cut(variable, ":-")
			filling, known = cmp.Or(os.Getenv(variable), fallback), true
		}
		if !found || !known {
			break
		}
		value = before + filling + after
	}
	return value
}

func (s Site) list(name string) []string {
	return strings.Fields(strings.ReplaceAll(strings.ToLower(s.Get(name)), ",", " "))
}

func (s Site) isTrue(name string) bool { return strings.EqualFold(s.Get(name), "true") }

// size returns a number such as 3 or 128m, or 0.
func (s Site) size(name string) int64 {
	text := strings.ToLower(s.Get(name))
	digits := strings.TrimRight(text, "kmg")
	n, _ := strconv.ParseInt(digits, 10, 64)
	if digits != text {
		n <<= 10 * (1 + strings.IndexByte("kmg", text[len(text)-1]))
	}
	return max(n, 0)
}
