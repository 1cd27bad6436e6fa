package elasticsearch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
)

// errMalformed marks a request that was refused whole for the sake of some of its actions.
var errMalformed = errors.New("an action is not valid")

// verdict says what follows from the failure of a whole request. Nearly all are tried
// again: a wrong password or path is no fault of the events.
func (o *output) verdict(key *plugin.ChunkKey, err error) error {
	ignored := slices.ContainsFunc(o.ignored, func(is func(error) bool) bool { return is(err) })
	switch {
	case o.version.correct(key.Dialect, err), errors.Is(err, context.Canceled):
		return err
	case ignored && o.KeepIgnored:
		return plugin.Permanent(err)
	case ignored:
		o.log.Warn("dropping events, as ignore_exceptions says", "error", err)
		return event.ErrDropped
	case refusedWith(err, "action_request_validation_exception"), refusedWith(err, "x_content_parse_exception"),
		refusedWith(err, "Action/metadata line"), refusedWith(err, "action/metadata line"):
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return httpclient.Verdict(err, func(code int) bool { return code != http.StatusRequestEntityTooLarge })
}

// fate says what follows from the refusal of one document.
func (o *output) fate(r *refusal) error {
	switch {
	case r.transient() && !slices.Contains(o.hopeless, r.kind):
		return r
	case o.keepRejected:
		return plugin.Permanent(r)
	}
	o.log.Warn("dropping a rejected event, as emit_error_label_event says", "error", r)
	return event.ErrDropped
}

// ignoredErrors translates the Ruby classes in ignore_exceptions.
func ignoredErrors(env plugin.Env, classes []string) (tests []func(error) bool) {
	for _, class := range classes {
		switch name := class[strings.LastIndexByte(class, ':')+1:]; {
		case class == "StandardError", class == "Exception":
			tests = append(tests, func(error) bool { return true })
		case strings.HasSuffix(class, "Transport::ServerError"):
			tests = append(tests, func(err error) bool { return httpclient.Status(err) != 0 })
		case strings.HasSuffix(class, "Transport::Error"):
			tests = append(tests, func(err error) bool { return httpclient.Status(err) != 0 || unreachable(err) })
		case statusNamed(name) != 0:
			tests = append(tests, func(err error) bool { return httpclient.Status(err) == statusNamed(name) })
		default:
			env.Warn("ignore_exceptions", "%s stands for no HTTP status, and is left out", class)
		}
	}
	return tests
}

func statusNamed(name string) int {
	for code := http.StatusMultipleChoices; code <= http.StatusNetworkAuthenticationRequired; code++ {
		if name != "" && strings.ReplaceAll(http.StatusText(code), " ", "") == name {
			return code
		}
	}
	return 0
}
