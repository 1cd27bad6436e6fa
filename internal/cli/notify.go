package cli

import (
	"log/slog"
	"net"
	"os"
	"time"
)

// A notifier tells systemd how the service is doing, as sd_notify does. Outside a service it is silent.
type notifier struct {
	socket string
	log    *slog.Logger
}

// newNotifier takes the socket's name out of the environment, so that commands which plugins start cannot speak for runnel.
func newNotifier(log *slog.Logger) notifier {
	const variable = "NOTIFY_SOCKET"
	defer os.Unsetenv(variable)
	return notifier{os.Getenv(variable), log}
}

func (n notifier) tell(state string) {
	if n.socket == "" {
		return
	}
	conn, err := net.Dial("unixgram", n.socket)
	if err == nil {
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(5 * time.Second)) // the socket is open
		_, err = conn.Write([]byte(state))
	}
	if err != nil {
		n.log.Warn("cannot notify systemd", "error", err)
	}
}
