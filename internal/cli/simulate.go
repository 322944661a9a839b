package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/inputs"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/simulate"
	"github.com/weir/weir/internal/workflow"
)

type simulation struct {
	cmd            *cobra.Command
	arrivals, plan string
	bucket         time.Duration
	json           bool
}

func simulateCommand() *cobra.Command {
	var s simulation
	s.cmd = &cobra.Command{
		Use: "simulate --arrivals FILE [FILE...]", Short: "Try a plan or a rate limit on some traffic, in virtual time",
		Long: "Replay arrivals against limits, and report starts, waits, backlog and refusals. Tasks take no time.\n" +
			"Each arrival has a time, \"at\", and may have a source, workflow, count and tasks.\n" +
			"Further files are workflow definitions, or declare plans.",
		Example: "  weir simulate --arrivals examples/arrivals.csv --plan paid\n  weir runs export | weir simulate --arrivals - --rate 20/1s",
		RunE:    func(_ *cobra.Command, paths []string) error { return s.run(paths) },
	}
	addRateFlags(s.cmd)
	flags := s.cmd.Flags()
	flags.StringVar(&s.arrivals, "arrivals", "", "a file of arrivals: JSON Lines, a JSON array or CSV; - for standard input")
	flags.StringVar(&s.plan, "plan", "", "the plan (default: the one that the files declare, or standard)")
	flags.DurationVar(&s.bucket, "bucket", 0, "the length of a step in the report, such as 1m (default: one that fits)")
	flags.BoolVar(&s.json, "json", false, "print JSON")
	return s.cmd
}

func (s *simulation) run(paths []string) error {
	if s.arrivals == "" {
		return usage("give the traffic to replay, as in --arrivals arrivals.csv")
	}
	if s.cmd.Flags().Changed("bucket") && s.bucket < time.Millisecond {
		return usage("--bucket must be 1ms or longer")
	}
	settings, err := loadSettings(s.cmd)
	if err != nil {
		return err
	}
	newLog(s.cmd, settings, slog.LevelWarn) // for its warnings about misspelt settings
	limits := simulate.Limits{TaskRate: flow.Rate{Limit: int64(settings.RateLimit), Period: time.Duration(settings.RateLimitPeriod) * time.Second}}
	declared, paths, err := s.readPlans(paths)
	if err != nil {
		return err
	}
	if limits.Plan, err = s.choosePlan(declared); err != nil {
		return usage("%w", err)
	}
	files, err := compileFiles(s.cmd.ErrOrStderr(), limits.Plan, paths)
	if err != nil {
		return err
	}
	traffic, err := s.readArrivals(files)
	if err != nil {
		return err
	}
	if ignored := traffic.Ignored(); len(ignored) > 0 {
		fmt.Fprintln(s.cmd.ErrOrStderr(), "Ignored fields:", printable(shorten(strings.Join(ignored, ", "), 200), ""))
	}
	report, err := simulate.Run(traffic, limits, s.bucket)
	if err != nil {
		return err
	}
	if s.json {
		return writeJSON(s.cmd.OutOrStdout(), report)
	}
	_, err = io.WriteString(s.cmd.OutOrStdout(), report.Text())
	return err
}

// readPlans returns the plans that some of the files declare, and the other files.
func (s *simulation) readPlans(paths []string) (plans plan.Specs, others []string, err error) {
	var declared plan.Declared
	report := func(path string, mistakes plan.Mistakes) {
		for _, m := range mistakes {
			fmt.Fprintf(s.cmd.ErrOrStderr(), "%s:%d:%d: %s\n", path, m.Line, m.Column, printable(m.Message, ""))
			err = errReported
		}
	}
	for _, path := range paths {
		switch text, unread := readSource(path); {
		case unread != nil:
			return nil, nil, unread
		case plan.Declares(text):
			report(path, declared.Read(path, text))
		default:
			others = append(others, path)
		}
	}
	dangling := declared.Check(nil)
	for _, path := range paths {
		report(path, dangling[path])
	}
	return declared.Plans, others, err
}

// choosePlan does not let a declared plan go unused for want of --plan.
func (s *simulation) choosePlan(declared plan.Specs) (*plan.Plan, error) {
	switch names := declared.InOrder(); {
	case s.plan != "" || len(names) == 0:
		return declared.Resolve(cmp.Or(s.plan, plan.Standard.Name))
	case len(names) == 1:
		return declared.Resolve(names[0])
	default:
		return nil, fmt.Errorf("the files declare the plans %s; choose one with --plan", strings.Join(names, ", "))
	}
}

func (s *simulation) readArrivals(files []definition) (*simulate.Traffic, error) {
	file, name, err := openInput(s.arrivals)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var definitions []*workflow.Definition
	for _, d := range files {
		definitions = append(definitions, d.Definition)
	}
	traffic, reader := simulate.NewTraffic(definitions), inputs.NewReader(file, name)
	for n := 1; ; n++ {
		doc, err := reader.Next()
		if err = cmp.Or(s.cmd.Context().Err(), err); errors.Is(err, io.EOF) {
			return traffic, nil
		} else if err != nil {
			return nil, err
		}
		if err := traffic.Add(doc); err != nil {
			return nil, fmt.Errorf("%s: arrival %d: %w", name, n, err)
		}
	}
}
