package httpclient

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
)

// BasicAuth returns the Authorization header for a user.
func BasicAuth(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// SetHeader sets a header, unless it could not be sent. The error leaves out the value, which may be a secret.
func SetHeader(h http.Header, name, value string) error {
	notToken := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }
	isControl := func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }
	switch {
	case name == "" || strings.ContainsFunc(name, notToken):
		return fmt.Errorf("%q is not the name of a header", name)
	case strings.ContainsFunc(value, isControl):
		return fmt.Errorf("the header %s holds a line end or another control character", name)
	}
	h.Set(name, value)
	return nil
}
