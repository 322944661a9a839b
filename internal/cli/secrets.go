package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/syntax"
)

// maxTyped is where the terminal package stops adding to a line.
const maxTyped = 4096

func secretsCommand() *cobra.Command {
	return listingCommand("secrets", "List, set and delete an org's secrets", func(r *remote, _ []string) error {
		page, err := r.Secrets(r.ctx)
		return show(r, page, err, func(page *client.Page[client.Secret]) {
			list(r, page.Items, "No secrets. Set one with `weir secrets set NAME`.", []string{"SECRET", "CHANGED"}, func(s client.Secret) []string {
				return []string{s.Name, clock(&s.UpdatedAt)}
			})
		})
	}, setSecretCommand(), deleteCommand("secret", "Delete a secret", (*client.Client).DeleteSecret))
}

func setSecretCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use: "set NAME", Short: "Set a secret from standard input or a file",
		Long: "Set a secret from standard input or a file. A JSON object is stored as one, and all else as text, less its final line breaks.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.Contains(args[0], "=") {
				return errors.New("give only the secret's name; its value comes from standard input or --file, which keeps it out of the shell's history")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&path, "file", "-", "the file that holds the value; - for standard input")
	return remoteCommand(cmd, func(r *remote, args []string) error {
		file, name, err := openInput(path)
		if err != nil {
			return err
		}
		defer file.Close()
		text, err := readSecret(file)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		secret, err := r.PutSecret(r.ctx, args[0], json.RawMessage(secretValue(text).Encoded()))
		return show(r, secret, err, func(s *client.Secret) { r.printOutcome("secret "+s.Name, s.Outcome) })
	})
}

func readSecret(file *os.File) (string, error) {
	if isTerminal(file) {
		return askSecret(file)
	}
	const limit plan.Size = directory.MaxSecretSize
	data, err := io.ReadAll(io.LimitReader(syntax.Decoding(file), int64(limit)+1))
	text := strings.TrimRight(string(data), "\r\n")
	switch {
	case err != nil:
		return "", err
	case limit.Exceeded(len(data)):
		return "", fmt.Errorf("the value is over the limit of %v for a secret", limit)
	case text == "":
		return "", errors.New("the value is empty")
	case !syntax.IsText(data):
		return "", errors.New("the value is not text in UTF-8; save it as that, or encode it with base64")
	}
	return text, nil
}

// askSecret reads in raw mode, where Ctrl-C ends the read and the terminal is put back.
func askSecret(terminal *os.File) (string, error) {
	state, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return "", err
	}
	text, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{terminal, os.Stderr}, "").ReadPassword("Value (one line, not shown): ")
	if text == "" {
		err = errors.New("no value was given")
	} else if utf8.RuneCountInString(text) >= maxTyped {
		err = errors.New("the value is too long to type; use --file")
	}
	return text, errors.Join(err, term.Restore(int(terminal.Fd()), state))
}
