package httpclient

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

const (
	maxExcerpt    = 1 << 10
	maxRetryAfter = 10 * time.Minute
)

// A StatusError is an answer other than 2xx.
type StatusError struct {
	Code       int
	Excerpt    string // the start of the body
	RetryAfter time.Duration
	Location   string // of a redirect; never shown, as it may hold a token
}

func newStatusError(answer *http.Response, signed bool) *StatusError {
	e := &StatusError{Code: answer.StatusCode, RetryAfter: retryAfter(answer.Header.Get("Retry-After")), Location: answer.Header.Get("Location")}
	if e.Code/100 != 3 { // a redirect's body repeats the URL, which may hold a token
		excerpt, _ := io.ReadAll(io.LimitReader(answer.Body, maxExcerpt)) // the status stands without it
		e.Excerpt = strings.Join(strings.Fields(string(excerpt)), " ")
	}
	if signed { // AWS answers a wrong signature with the "canonical" request, tokens and all
		e.Excerpt, _, _ = strings.Cut(e.Excerpt, "Canonical")
	}
	return e
}

func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s %s", e.Code, http.StatusText(e.Code), e.Excerpt))
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(at), 0), maxRetryAfter)
	}
	return 0
}

// Status returns the status of the answer behind err, or 0 if it is no [*StatusError].
func Status(err error) int {
	if answer, ok := errors.AsType[*StatusError](err); ok {
		return answer.Code
	}
	return 0
}

// Transient reports whether a status says that the same request may succeed later.
func Transient(code int) bool {
	return code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code >= 500
}

// Verdict turns an error from [Client.Do] into one for an output's Write. Failures to get an
// answer are tried again, and so are the statuses that retry accepts, after any Retry-After.
// Of the rest, 413 is [plugin.ErrTooLarge] and all others are permanent.
func Verdict(err error, retry func(code int) bool) error {
	answer, ok := errors.AsType[*StatusError](err)
	switch {
	case !ok:
		return err
	case retry(answer.Code) && answer.RetryAfter > 0:
		return &plugin.Delayed{Err: err, Wait: answer.RetryAfter}
	case retry(answer.Code):
		return err
	case answer.Code == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: %w", plugin.ErrTooLarge, err)
	}
	return plugin.Permanent(err)
}
