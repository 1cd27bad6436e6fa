package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// readJAAS completes l from a login module: the one given, or else the KafkaClient entry of a file.
func (l *Login) readJAAS(module, file string) error {
	fromFile := module == "" && file != ""
	if fromFile {
		data, err := os.ReadFile(file)
		if err != nil {
			return fmt.Errorf("cannot read the JAAS file: %w", err)
		}
		module = strings.TrimPrefix(string(data), "\ufeff")
	}
	tokens, err := jaasTokens(module)
	if err != nil {
		return err
	}
	if fromFile {
		at := slices.Index(tokens, jaasToken{text: "KafkaClient"})
		if at < 0 {
			return fmt.Errorf("%s has no KafkaClient entry", file)
		}
		tokens = tokens[at:]
	}
	options := map[string]string{}
	for i := 1; i+1 < len(tokens) && tokens[i] != (jaasToken{text: ";"}); i++ {
		if tokens[i] == (jaasToken{text: "="}) {
			options[tokens[i-1].text] = tokens[i+1].text
		}
	}
	l.User, l.Password = cmp.Or(options["username"], options["principal"], l.User), cmp.Or(options["password"], l.Password)
	l.Service = cmp.Or(options["serviceName"], l.Service)
	if strings.EqualFold(options["useKeyTab"], "true") {
		l.Keytab = strings.TrimPrefix(options["keyTab"], "file:")
	}
	return nil
}

type jaasToken struct {
	text   string
	quoted bool
}

// jaasTokens splits a JAAS configuration into words, strings and punctuation. Its errors quote nothing, as it holds passwords.
func jaasTokens(text string) (tokens []jaasToken, err error) {
	const punctuation, blanks = "{}=;", " \t\r\n"
	for {
		text = strings.TrimLeft(text, blanks)
		switch {
		case text == "":
			return tokens, nil
		case strings.HasPrefix(text, "//"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text[2:], "*/")
		case text[0] == '"' || text[0] == '\'':
			var content string
			if content, text, err = cutQuoted(text); err != nil {
				return nil, err
			}
			tokens = append(tokens, jaasToken{content, true})
		default:
			size := strings.IndexAny(text, punctuation+blanks+`"'`)
			if size < 0 {
				size = len(text)
			}
			size = max(size, 1)
			tokens = append(tokens, jaasToken{text: text[:size]})
			text = text[size:]
		}
	}
}

func cutQuoted(text string) (content, rest string, err error) {
	var unquoted []byte
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return string(unquoted), text[i+1:], nil
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unquoted = append(unquoted, text[i])
	}
	return "", "", errors.New("a quote in the JAAS configuration is not closed")
}
