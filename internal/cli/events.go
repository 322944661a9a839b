package cli

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/inputs"
	"github.com/weir/weir/internal/value"
)

func eventsCommand() *cobra.Command {
	cmd := listEventsCommand("events", "List, show and send events")
	cmd.AddCommand(
		listEventsCommand("list", "List events, newest first"),
		oneCommand("get ID", "Show an event and what it did", (*client.Client).Event, (*remote).printEvent),
		sendEventCommand(),
		remoteCommand(&cobra.Command{Use: "outbox", Short: "Show how far behind the org's sink is", Args: cobra.NoArgs}, func(r *remote, _ []string) error {
			outbox, err := r.Outbox(r.ctx)
			return show(r, outbox, err, func(o *client.Outbox) {
				r.printFilled([]string{"Backlog", strconv.FormatInt(o.Backlog, 10)}, []string{"Dropped", strconv.FormatInt(o.Dropped, 10)},
					[]string{"Last error", failure(o.LastError)}, []string{"Next attempt", clock(o.NextAttempt)})
			})
		}),
	)
	return cmd
}

func listEventsCommand(use, short string) *cobra.Command {
	var limit int
	var cursor string
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	cmd.Flags().IntVar(&limit, "limit", 20, "how many to list, up to 1000")
	cmd.Flags().StringVar(&cursor, "before", "", "list those before the event with this id")
	return remoteCommand(cmd, func(r *remote, _ []string) error {
		page, err := r.Events(r.ctx, limit, cursor)
		return show(r, page, err, func(page *client.Page[client.Event]) {
			list(r, page.Items, "No events. Send one with `weir events send TYPE`.", []string{"ID", "RECEIVED", "TYPE", "SOURCE", "OUTCOME"}, func(e client.Event) []string {
				return []string{e.ID, clock(&e.ReceivedAt), shorten(e.Type, 60), shorten(e.Source, 40), eventOutcome(e.EventOutcome)}
			})
			if page.Next != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "There are more: --before %s\n", *page.Next)
			}
		})
	})
}

func eventOutcome(o client.EventOutcome) string {
	switch {
	case len(o.Runs) == 1:
		return o.Outcome + " (run " + o.Runs[0].Run + ")"
	case len(o.Runs) > 1:
		return fmt.Sprintf("%s (reached %d runs)", o.Outcome, len(o.Runs))
	case len(o.Holds) > 0:
		return o.Outcome + " (" + o.Holds[0].Trigger + ")"
	}
	return o.Outcome
}

func (r *remote) printEvent(e *client.Event) {
	rows := [][]string{{"Event", e.ID}, {"Received", clock(&e.ReceivedAt)}, {"Outcome", e.Outcome}}
	for _, run := range e.Runs {
		rows = append(rows, []string{"Run", run.Run + " " + run.Outcome})
	}
	for _, hold := range e.Holds {
		if hold.Until != nil {
			hold.Outcome += " until " + clock(hold.Until)
		}
		rows = append(rows, []string{"Trigger", hold.Trigger + " " + hold.Outcome})
	}
	table(r.out, append(rows, []string{"Content", string(e.Event)})...)
}

func sendEventCommand() *cobra.Command {
	var data inputFlags
	var path, id, source, subject string
	var extensions map[string]string
	cmd := &cobra.Command{
		Use: "send [TYPE]", Short: "Send an event, or a file of them", Args: cobra.MaximumNArgs(1),
		Example: "  weir events send com.example.order.paid --input '{\"order\": 7}'\n  weir events send --file events.jsonl",
	}
	flags := cmd.Flags()
	flags.StringVar(&data.one, "input", "{}", "the event's data: JSON, @FILE, or @- for standard input")
	flags.StringVar(&id, "id", "", "the event's id; sending one again has no second effect (default: a new one)")
	flags.StringVar(&source, "source", "cli", "the event's source")
	flags.StringVar(&subject, "subject", "", "the event's subject")
	flags.StringToStringVar(&extensions, "attribute", nil, "another attribute, as NAME=VALUE")
	flags.StringVar(&path, "file", "", "whole CloudEvents, as JSON Lines or a JSON array; - for standard input")
	for _, flag := range []string{"input", "id", "source", "subject", "attribute"} {
		cmd.MarkFlagsMutuallyExclusive("file", flag)
	}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if folder, _ := flags.GetString("data"); strings.IndexAny(folder, `{["@`) == 0 {
			return usage("--data is the server's data folder; give the event's data with --input")
		}
		return nil
	}
	return remoteCommand(cmd, func(r *remote, args []string) error {
		if (path == "") == (len(args) == 0) {
			return usage("give either the event's type or --file")
		} else if path != "" {
			return r.sendFile(path)
		}
		doc, err := data.single()
		if err != nil {
			return err
		}
		event := map[string]any{"specversion": "1.0", "id": rand.Text(), "type": args[0], "source": source, "datacontenttype": "application/json", "data": doc.Value()}
		given := map[string]string{"id": id, "subject": subject}
		maps.Copy(given, extensions)
		for name, text := range given {
			if text != "" {
				event[name] = text
			}
		}
		return r.sendEvents(value.Of(event).Encoded())
	})
}

func (r *remote) sendFile(path string) error {
	file, name, err := openInput(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var events []json.RawMessage
	for reader := inputs.NewReader(file, name); len(events) <= client.MaxEventBatch; {
		doc, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return r.sendEvents(events...)
		} else if err != nil {
			return err
		}
		events = append(events, doc.Encoded())
	}
	return fmt.Errorf("%s has more than the %d events that one batch takes; split it", name, client.MaxEventBatch)
}

func (r *remote) sendEvents(events ...json.RawMessage) error {
	delivery, err := r.Publish(r.ctx, events...)
	return show(r, delivery, err, func(d *client.Delivery) {
		list(r, d.Events, "No events were sent.", []string{"EVENT", "OUTCOME"}, func(a client.Acknowledgement) []string {
			if a.Duplicate {
				return []string{a.ID, "a duplicate; the first time: " + eventOutcome(a.EventOutcome)}
			}
			return []string{a.ID, eventOutcome(a.EventOutcome)}
		})
		if d.Delivery == client.Deferred {
			fmt.Fprintln(r.out, "Stored, and delivered in the background. `weir events get ID` has the latest outcome.")
		}
	})
}
