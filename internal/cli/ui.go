package cli

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"strconv"

	"github.com/runnel-log/runnel/internal/ui"
	"github.com/runnel-log/runnel/lib/webserve"
)

const uiHelp = `Serves a page that draws a running collector's pipeline, with live rates, its troubles, a tap on any plugin, and the dead letters.

  runnel ui                 prints the address to open
  runnel ui --port 24240    then, on your own machine: ssh -L 24240:127.0.0.1:24240 HOST

It listens on loopback only, and answers only to the token in that address. Ctrl-C ends it.` + chooserHelp

func serveUI(args []string) error {
	flags := newFlags(uiHelp)
	port := flags.Uint16("port", 0, "the `port`; by default any that is free")
	asJSON, chooser := jsonFlag(flags), declareChooser(flags, args)
	if err := parseWithoutArgs(flags, args); err != nil {
		return err
	}
	ctx, cancel := untilInterrupted(0)
	defer cancel()
	collector, err := chooser.find(ctx)
	if err != nil {
		return err
	}
	report, err := collector.FirstReport(ctx)
	if err != nil {
		return err
	}
	l, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(*port))))
	if err != nil {
		return err
	}
	token := rand.Text()
	stop := webserve.Local(l, ui.Handler(collector, token))
	defer stop()

	address := fmt.Sprintf("http://%s/#%s", l.Addr(), token)
	if *asJSON {
		err = printJSON(map[string]string{"url": address})
	} else {
		_, err = fmt.Printf("Showing %s at\n\n  %s\n\nWhoever has this address and can reach this host's loopback can read your events. Ctrl-C ends it.\n",
			printable(report.String()), paletteFor(os.Stdout).cyan(address))
	}
	if err == nil {
		<-ctx.Done()
	}
	return err
}
