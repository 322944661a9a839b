package cli

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir/weir/client"
)

// completionTime is how long the Tab key may wait for a server.
const completionTime = 2 * time.Second

// addCompletions goes by what a command's usage line calls its arguments, and by its flags' names.
func addCompletions(cmd *cobra.Command) {
	cmd.ValidArgsFunction = argumentsOf(cmd)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Value.Type() != "bool" {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, valuesOf(cmd, flag.Name)) // it fails only for a flag that has one
		}
	})
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

func argumentsOf(cmd *cobra.Command) cobra.CompletionFunc {
	_, arguments, _ := strings.Cut(cmd.Use, " ")
	first, _, _ := strings.Cut(arguments, " ")
	var candidates lister
	switch name := strings.Trim(first, "[.]"); {
	case strings.Contains(arguments, "FILE"):
		return files("yaml", "yml", "json")
	case name == "WORKFLOW":
		candidates = workflowNames
	case name == "ID" || name == "NAME":
		candidates = namesUnder(cmd.Parent().Name(), cmd.Name())
	}
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		switch {
		case len(args) == 1 && strings.HasSuffix(arguments, "CHOICE"):
			return fromServer(choicesOf(args[0]))(cmd, nil, typed)
		case candidates == nil, len(args) > 0 && !strings.Contains(first, "..."):
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return fromServer(candidates)(cmd, args, typed)
	}
}

func valuesOf(cmd *cobra.Command, flag string) cobra.CompletionFunc {
	switch flag {
	case "workflow":
		return fromServer(workflowNames)
	case "org":
		return fromServer(orgNames)
	case "parent":
		return fromServer(runIDs(""))
	case "secret":
		return fromServer(namesUnder("secrets", ""))
	case "plan", "extends":
		if cmd.Flags().Lookup("url") == nil {
			return oneOf("standard", "paid", "trial")
		}
		return fromServer(namesUnder("plans", ""))
	case "status":
		return statuses
	case "role":
		if cmd.Name() == "serve" {
			return oneOf("all", "front", "worker")
		}
		return oneOf("admin", "operator", "trigger", "viewer")
	case "verify":
		return oneOf(client.VerifyToken, client.VerifyGitHub, client.VerifyStandard)
	case "data", "folder":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "config":
		return files("properties", "yaml", "yml", "json")
	case "inputs", "arrivals", "limits", "secrets", "file", "ca-file", "input":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	return cobra.NoFileCompletions
}

func files(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// statuses completes the last of a list with commas.
func statuses(_ *cobra.Command, _ []string, typed string) (found []cobra.Completion, _ cobra.ShellCompDirective) {
	before := typed[:strings.LastIndex(typed, ",")+1]
	for _, status := range []string{client.Pending, client.Running, client.Waiting, client.Suspended, client.Completed, client.Faulted, client.Cancelled} {
		if strings.HasPrefix(before+status, typed) && !strings.Contains(before, status) {
			found = append(found, before+status)
		}
	}
	return found, cobra.ShellCompDirectiveNoFileComp
}

// fromServer asks the server that the line so far would reach. Whatever goes wrong, it offers nothing and says nothing.
func fromServer(candidates lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, typed string) (found []cobra.Completion, _ cobra.ShellCompDirective) {
		probe := remoteCommand(new(cobra.Command), func(r *remote, _ []string) error {
			r.Patience = 0
			all, err := candidates(r)
			for _, c := range all {
				if strings.HasPrefix(c.word, typed) && !slices.Contains(given, c.word) {
					found = append(found, cobra.CompletionWithDesc(printable(c.word, ""), printable(c.about, "")))
				}
			}
			return err
		})
		probe.Flags().VisitAll(func(flag *pflag.Flag) {
			if own := cmd.Flags().Lookup(flag.Name); own != nil && own.Changed {
				_ = flag.Value.Set(own.Value.String()) // it has been parsed once
			}
		})
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTime)
		defer cancel()
		probe.SetContext(ctx)
		probe.SetErr(io.Discard)
		if err := probe.RunE(probe, nil); err != nil {
			cobra.CompDebugln(err.Error(), false)
		}
		return found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}
