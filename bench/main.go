// Bench measures Weir beside its peers, and alone at scale, and prints the
// figures as Markdown. README.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/weir/weir/bench/internal/proc"
)

// A bench is what the command line asked for.
type bench struct {
	engines   []engine
	workloads []workload
	scales    []scale

	rounds, clients  int
	warmup, duration time.Duration
	soak             time.Duration
	size             float64
	multiples        []int        // of capacity, for overload
	weir             string       // a built binary, or empty to build one
	dir              string       // where stores are made
	cache            string       // where downloads are kept
	bin              string       // the programs that were built for this invocation
	cgroup           *proc.Cgroup // where Weir is started, if set
	wrapper          []string     // the command that Weir is started under, if any
	serveFlags       []string     // added to `weir serve`
	token            string       // the admin token of a cluster's nodes
	chart            string       // where the chart goes, if anywhere
	user             int          // who started the benchmark
}

func main() {
	log.SetFlags(0)
	b, err := parse(os.Args[1:])
	if err != nil {
		log.Print(err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if b.bin = os.Getenv(binVariable); b.bin == "" {
		err = b.prepareAndIsolate(ctx)
	} else if err = raiseLoopback(); err == nil {
		err = b.measure(ctx)
	}
	stop()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && errors.Is(err, errIsolatedRun) && exit.Exited() {
		os.Exit(exit.ExitCode()) // it has said why
	}
	if err != nil {
		log.Fatal(err)
	}
}

func parse(args []string) (*bench, error) {
	b := &bench{}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	workloadNames := flags.String("workloads", names(workloads), "what to measure; for Weir alone, also "+names(scales)+", or scale for all of those")
	engineNames := flags.String("engines", names(engines), "what to compare")
	flags.IntVar(&b.rounds, "rounds", 3, "trials of each engine on each workload")
	flags.IntVar(&b.clients, "clients", 64, "clients at once; latency always has one")
	flags.DurationVar(&b.warmup, "warmup", 3*time.Second, "load before each trial's clock starts")
	flags.DurationVar(&b.duration, "duration", 10*time.Second, "length of each trial")
	flags.DurationVar(&b.soak, "soak", 20*time.Minute, "length of the soak")
	flags.Float64Var(&b.size, "size", 1, "fraction of the scale workloads' counts, for a quick look")
	multiples := flags.String("multiples", "1,2,10", "the loads of overload, in multiples of capacity")
	flags.StringVar(&b.weir, "weir", "", "use this `binary` instead of building ../cmd/weir")
	flags.StringVar(&b.dir, "dir", "", "`folder` on the disk to measure (default: the user's cache)")
	flags.StringVar(&b.chart, "chart", "", "draw the comparison in this SVG `file`")
	_ = flags.Parse(args) // it exits on an error
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q; lists are separated by commas", flags.Arg(0))
	}
	if b.rounds < 1 || b.clients < 1 || b.duration <= 0 || b.soak <= 0 || b.size <= 0 {
		return nil, errors.New("-rounds, -clients, -duration, -soak and -size must be more than 0")
	}
	for text := range strings.SplitSeq(*multiples, ",") {
		multiple, err := strconv.Atoi(text)
		if err != nil || multiple < 1 || multiple > 100 {
			return nil, fmt.Errorf("-multiples has %q; each must be a whole number from 1 to 100", text)
		}
		b.multiples = append(b.multiples, multiple)
	}

	var unknown []string
	if b.engines, unknown = pick(engines, strings.Split(*engineNames, ",")); len(unknown) > 0 {
		return nil, fmt.Errorf("no engine is named %q; there are %s", unknown[0], names(engines))
	}
	b.workloads, unknown = pick(workloads, strings.Split(strings.ReplaceAll(*workloadNames, "scale", names(scales)), ","))
	if b.scales, unknown = pick(scales, unknown); len(unknown) > 0 {
		return nil, fmt.Errorf("no workload is named %q; there are %s,%s and scale", unknown[0], names(workloads), names(scales))
	}
	if len(b.workloads) == 0 {
		b.engines = nil
	}
	return b, b.findFolders()
}

func names[T fmt.Stringer](all []T) string {
	var list []string
	for _, item := range all {
		list = append(list, item.String())
	}
	return strings.Join(list, ",")
}

// pick returns the items that are wanted, and the names that none has.
func pick[T fmt.Stringer](all []T, wanted []string) (picked []T, unknown []string) {
	unknown = slices.Clone(wanted)
	for _, item := range all {
		if slices.Contains(wanted, item.String()) {
			picked = append(picked, item)
			unknown = slices.DeleteFunc(unknown, func(name string) bool { return name == item.String() })
		}
	}
	return picked, unknown
}

// measure goes on after a workload fails, so that one fault does not cost the other figures.
func (b *bench) measure(ctx context.Context) error {
	var failures []error
	var comparisons []comparison
	var findings []finding
	for _, w := range b.workloads {
		if c, err := b.compare(ctx, w); err != nil {
			failures = append(failures, fmt.Errorf("%s failed: %w", w, err))
		} else {
			comparisons = append(comparisons, c)
		}
	}
	for _, s := range b.scales {
		log.Print(s)
		began := time.Now()
		found, err := b.measureScale(ctx, s)
		log.Printf("%s took %s s", s, figure(time.Since(began).Seconds()))
		findings = append(findings, found...)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s failed: %w", s, err))
		}
	}
	fmt.Printf("Cores: %d. Rounds: %d, each %s after %s of warm-up. Clients: %d.\n", runtime.NumCPU(), b.rounds, b.duration, b.warmup, b.clients)
	fmt.Print(comparisonTables(b.engines, comparisons), findingsTable(findings))
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if b.chart != "" && len(comparisons) > 0 {
		failures = append(failures, os.WriteFile(b.chart, []byte(chart(b.engines, comparisons)), 0o644))
	}
	return errors.Join(failures...)
}
