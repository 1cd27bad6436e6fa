package httpclient

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// Endpoint returns the URL of a path beneath a server's. A user and password
// in that are moved into h. The error leaves out the URL, since it may hold a secret.
func Endpoint(base, path string, h http.Header) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSuffix(base, "/") + path)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("is not a URL such as https://logs.example.com:8443")
	}
	if u.User != nil {
		password, _ := u.User.Password()
		h.Set("Authorization", BasicAuth(u.User.Username(), password))
		u.User = nil
	}
	return u, nil
}

// Proxy returns the value of [Options.Proxy] for a parameter: none if it is empty, and $HTTP_PROXY if it is absent.
func Proxy(param *string) (func(*http.Request) (*url.URL, error), error) {
	switch {
	case param == nil:
		// As in Fluentd, $HTTP_PROXY serves https too.
		return func(r *http.Request) (*url.URL, error) {
			return http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "http", Host: r.URL.Host}})
		}, nil
	case *param == "":
		return nil, nil
	}
	proxy, err := url.Parse(*param)
	if err != nil || proxy.Host == "" {
		return nil, errors.New("is not a URL such as http://proxy:3128")
	}
	return http.ProxyURL(proxy), nil
}
