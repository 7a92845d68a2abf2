package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"
	"github.com/urfave/cli/v2"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/home"
)

func artifactCommand() *cli.Command {
	version := func() cli.Flag {
		return &cli.StringFlag{Name: "expected-version", Usage: "only if the artifact is still at `VERSION`"}
	}
	return &cli.Command{
		Name:        "artifact",
		Usage:       "keep scratchpads, checkpoints and small files",
		Description: "ARTIFACT is an artifact's id, its path in the mount, or its name.",
		Subcommands: []*cli.Command{
			{
				Name: "put", Usage: "store a file or standard input, and print its path", ArgsUsage: "[FILE]", Action: withClient(putArtifact),
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "name", Usage: "call it `NAME`, in place of any artifact so called (default: the file's name)"},
					&cli.StringFlag{Name: "kind", Usage: "`KIND` is file or state (default: file)"},
					&cli.StringFlag{Name: "id", Usage: "update this `ARTIFACT`, or create one with this id"},
					version(), jsonFlag(),
				},
			},
			{
				Name: "get", Usage: "print an artifact's bytes", ArgsUsage: "ARTIFACT",
				Flags: []cli.Flag{outputFlag(), jsonFlag()}, Action: withClient(getArtifact),
			},
			{
				Name: "list", Usage: "list artifacts", Action: withClient(listArtifacts),
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "kind", Usage: "only those of `KIND`, file or state"},
					&cli.StringFlag{Name: "name-prefix", Aliases: []string{"prefix"}, Usage: "only names that start with `TEXT`"},
					jsonFlag(),
				},
			},
			{
				Name: "delete", Usage: "delete an artifact for good", ArgsUsage: "ARTIFACT",
				Flags: []cli.Flag{version(), jsonFlag()}, Action: withClient(deleteArtifact),
			},
			{
				Name: "limits", Usage: "print the project's limits on artifacts, or set all four", Action: withClient(artifactLimits),
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "max-object-bytes", Usage: "allow `SIZE` for one artifact"},
					&cli.StringFlag{Name: "max-bytes", Usage: "allow `SIZE` in all"},
					&cli.StringFlag{Name: "max-objects", Usage: "allow `N` artifacts"},
					&cli.StringFlag{Name: "max-age-hours", Usage: "keep a new artifact for `N` hours"},
					jsonFlag(),
				},
			},
		},
	}
}

// artifactID takes an id, a path or a name. A path may be relative or lead through
// links. It comes before a name, because in the mount a bare name means the file in this folder.
func artifactID(c *cli.Context, daemon *client.Client, ref string) (string, error) {
	if uuid.Validate(ref) == nil {
		return ref, nil
	}
	id, err := daemon.ID(c.Context, home.Resolve(absolute(ref)))
	if !errors.Is(err, api.NotFound) {
		return id, err
	}
	if id, err = daemon.Named(c.Context, subject(c), ref); errors.Is(err, api.NotFound) {
		err = api.NotFound.Errorf("no such artifact: %q is no path in the mount, and no name of subject %q", ref, subject(c))
	}
	return id, err
}

func putArtifact(c *cli.Context, daemon *client.Client) error {
	if err := wantArgs(c, 0, 1); err != nil {
		return err
	}
	path := c.Args().First()
	content, err := readContent(path)
	if err != nil {
		return err
	}
	put := api.Put{Subject: subject(c), Kind: cmp.Or(c.String("kind"), "file"), Name: c.String("name"), Content: content}
	if !c.IsSet("name") && !isStandard(path) {
		put.Name = filepath.Base(path)
	}
	var reply api.PutReply
	switch {
	case c.IsSet("id"):
		reply, err = putByID(c, daemon, put)
	case c.IsSet("expected-version"):
		err = usageError(c, errors.New("--expected-version needs --id"), false)
	default:
		reply, err = daemon.Save(c.Context, put.Subject, put.Kind, put.Name, content)
	}
	if err != nil {
		return err
	}
	return show(c, reply, "%s", cmp.Or(reply.Path, reply.ID))
}

// putByID keeps the labels of an artifact that exists, except those given.
func putByID(c *cli.Context, daemon *client.Client, put api.Put) (reply api.PutReply, err error) {
	if put.ID, err = artifactID(c, daemon, c.String("id")); err != nil {
		return reply, err
	}
	if old, err := client.Call(c.Context, daemon, api.GetArtifact, api.Get{ID: put.ID}); err == nil {
		put.ExpectedVersion, put.Name = old.Version, cmp.Or(c.String("name"), old.Name)
		put.Subject, put.Kind = cmp.Or(c.String("subject"), old.Subject), cmp.Or(c.String("kind"), old.Kind)
	}
	put.ExpectedVersion = cmp.Or(c.String("expected-version"), put.ExpectedVersion)
	return client.Call(c.Context, daemon, api.PutArtifact, put)
}

func readContent(path string) ([]byte, error) {
	file, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, api.MaxContent+1))
	if len(content) > api.MaxContent {
		return nil, fmt.Errorf("%s is over %d bytes, the most that an artifact can hold; `spillway spill` keeps large output as a log",
			file.Name(), api.MaxContent)
	}
	return content, err
}

func getArtifact(c *cli.Context, daemon *client.Client) error {
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	id, err := artifactID(c, daemon, c.Args().First())
	if err != nil {
		return err
	}
	reply, err := client.Call(c.Context, daemon, api.GetArtifact, api.Get{ID: id, Subject: c.String("subject")})
	if err != nil {
		return err
	}
	if c.Bool("json") && !c.IsSet("output") {
		return printJSON(reply)
	}
	return writeOutput(c.String("output"), func(to io.Writer) error { return writeText(to, string(reply.Content)) })
}

func listArtifacts(c *cli.Context, daemon *client.Client) error {
	query := api.List{Subject: c.String("subject"), Kind: c.String("kind"), NamePrefix: c.String("name-prefix"), Limit: 100}
	artifacts, err := collect(daemon.Artifacts(c.Context, query), 0)
	if err != nil {
		return err
	}
	return list(c, "artifacts", artifacts, "ID SUBJECT KIND SIZE UPDATED NAME", func(a api.Artifact) []string {
		return []string{a.ID, a.Subject, a.Kind, bytesText(a.Bytes), humanize.Time(a.UpdatedAt), a.Name}
	})
}

func deleteArtifact(c *cli.Context, daemon *client.Client) error {
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	id, err := artifactID(c, daemon, c.Args().First())
	if err != nil {
		return err
	}
	reply, err := daemon.Remove(c.Context, api.Delete{ID: id, ExpectedVersion: c.String("expected-version"), Subject: c.String("subject")})
	if err != nil {
		return err
	}
	return showText(c, reply, "", "")
}

func artifactLimits(c *cli.Context, daemon *client.Client) error {
	use, err := client.Call(c.Context, daemon, api.ArtifactAllowance, api.SetArtifactLimits{})
	if err != nil {
		return err
	}
	flags := []string{"max-object-bytes", "max-bytes", "max-objects", "max-age-hours"}
	values := []*int64{&use.MaxObjectBytes, &use.MaxBytes, &use.MaxObjects, &use.MaxAgeHours}
	whole := []string{"spillway artifact limits --project", cmp.Or(c.String("project"), api.DefaultProject)}
	given := 0
	for i, flag := range flags {
		if c.IsSet(flag) {
			given++
			if *values[i], err = size(c, flag); err != nil {
				return err
			}
		}
		whole = append(whole, fmt.Sprintf("--%s %d", flag, *values[i]))
	}
	switch given {
	case 0:
	case len(flags):
		if use, err = client.Call(c.Context, daemon, api.ArtifactAllowance, api.SetArtifactLimits{Set: &use.ArtifactLimits}); err != nil {
			return err
		}
	default:
		return fmt.Errorf("give all four limits at once: %s", strings.Join(whole, " "))
	}
	return printJSON(use)
}
