package http

import (
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/httpserver"
)

// cors decides which web pages may send events.
type cors struct {
	origins     []string
	enabled     bool
	credentials bool
}

// admits lets a request without an origin pass, since it comes from no page.
func (c *cors) admits(origin []byte) bool { return !c.enabled || len(origin) == 0 || c.lists(origin) }

func (c *cors) lists(origin []byte) bool {
	return slices.ContainsFunc(c.origins, func(pattern string) bool {
		start, end, wild := strings.Cut(pattern, "*")
		if !wild {
			return pattern != "" && string(origin) == pattern
		}
		return len(origin) >= len(start)+len(end) && string(origin[:len(start)]) == start && string(origin[len(origin)-len(end):]) == end
	})
}

// headers returns those that let a page from origin read the answer, if it may.
func (c *cors) headers(origin []byte, a *event.Arena) []byte {
	switch {
	case slices.Contains(c.origins, "*"):
		origin = []byte("*")
	case !c.lists(origin):
		return nil
	}
	headers := httpserver.AppendHeader(a.Scratch(), "Access-Control-Allow-Origin", origin)
	if c.credentials {
		headers = httpserver.AppendHeader(headers, "Access-Control-Allow-Credentials", "true")
	}
	return a.Keep(headers)
}

// preflight answers a browser's question whether it may post.
func (c *cors) preflight(h *fasthttp.RequestHeader, a *event.Arena) httpserver.Response {
	allowed := c.headers(h.Peek("Origin"), a)
	if allowed == nil || string(h.Peek("Access-Control-Request-Method")) != fasthttp.MethodPost {
		return httpserver.Response{Status: httpserver.StatusForbidden}
	}
	headers := httpserver.AppendHeader(a.Scratch(), "Access-Control-Allow-Methods", fasthttp.MethodPost)
	headers = httpserver.AppendHeader(headers, "Access-Control-Allow-Headers", h.Peek("Access-Control-Request-Headers"))
	return httpserver.Response{Status: httpserver.StatusOK, Headers: a.Keep(append(headers, allowed...))}
}
