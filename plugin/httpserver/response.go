package httpserver

import (
	"cmp"
	"strconv"
	"strings"
)

// The statuses that inputs answer with.
const (
	StatusOK                = "200 OK"
	StatusNoContent         = "204 No Content"
	StatusBadRequest        = "400 Bad Request"
	StatusForbidden         = "403 Forbidden"
	StatusNotFound          = "404 Not Found"
	StatusMethodNotAllowed  = "405 Method Not Allowed"
	StatusBodyTooLarge      = "413 Request Entity Too Large"
	StatusUnsupportedType   = "415 Unsupported Media Type"
	StatusExpectationFailed = "417 Expectation Failed"
	StatusHeadTooLarge      = "431 Request Header Fields Too Large"
	StatusUnavailable       = "503 Service Unavailable"
)

// A Response is an answer. As an error, it is the last one on its connection.
type Response struct {
	Status      string
	ContentType string // text/plain if empty
	Headers     []byte // further ones, each with its line end
	Body        string
}

func (r Response) Error() string { return strings.Replace(strings.TrimSpace(r.Body), "\n", ": ", 1) }

// Explain returns an answer that gives the reason for its status in plain text.
func Explain(status string, err error) Response {
	return Response{Status: status, Body: status + "\n" + err.Error() + "\n"}
}

func (r *Request) send(answer Response, keepAlive bool) {
	connection := "close"
	if keepAlive {
		connection = "Keep-Alive"
	}
	out := append(append(r.output[:0], "HTTP/1.1 "...), answer.Status...)
	out = AppendHeader(append(out, "\r\n"...), "Content-Type", cmp.Or(answer.ContentType, "text/plain"))
	out = AppendHeader(append(out, answer.Headers...), "Connection", connection)
	out = strconv.AppendInt(append(out, "Content-Length: "...), int64(len(answer.Body)), 10)
	out = append(out, "\r\n\r\n"...)
	if !r.Header.IsHead() {
		out = append(out, answer.Body...)
	}
	r.write(out)
	r.output = out
}

// write ignores failure: a client that has left without its answers may still have sent more requests.
func (r *Request) write(data []byte) { _, _ = r.Conn.Write(data) }

// AppendHeader appends one line for [Response.Headers].
func AppendHeader[T string | []byte](dst []byte, name string, value T) []byte {
	return append(append(append(append(dst, name...), ": "...), value...), "\r\n"...)
}
