package main

import (
	"context"
	"database/sql"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/trial"
)

// These are the settings that DBOS gives a sqlite: URL, except that it uses
// synchronous=NORMAL, which does not sync a commit.
const sqliteSettings = "?_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=foreign_keys(ON)" +
	"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"

type workflow = dbos.Workflow[mock.Number, mock.Number]

type app struct {
	dbos      dbos.Context
	db        *sql.DB
	workflows map[string]workflow
	queue     dbos.Queue // only for intake, because a queue is polled
	mock      string
}

func launch(ctx context.Context, t trial.Trial) (_ *app, err error) {
	slog.SetLogLoggerLevel(slog.LevelWarn)
	a := &app{mock: t.Mock}
	if t.Database == "" {
		if a.db, err = sql.Open("sqlite", filepath.Join(t.Dir, "dbos.db")+sqliteSettings); err != nil {
			return nil, err
		}
		a.db.SetMaxOpenConns(1) // more would sleep on SQLite's write lock
	}
	if a.dbos, err = dbos.NewContext(ctx, dbos.Config{AppName: "bench", SQLiteSystemDB: a.db, DatabaseURL: t.Database, Logger: slog.Default()}); err != nil {
		return nil, err
	}
	a.workflows = map[string]workflow{trial.Effects.Name: a.effects, trial.Steps.Name: steps}
	for _, w := range a.workflows {
		dbos.RegisterWorkflow(a.dbos, w)
	}
	if t.Intake {
		if a.queue, err = dbos.RegisterQueue(a.dbos, "intake"); err != nil {
			return nil, err
		}
	}
	return a, dbos.Launch(a.dbos)
}

func (a *app) effects(ctx dbos.Context, n mock.Number) (_ mock.Number, err error) {
	for range trial.Effects.Steps {
		n, err = dbos.RunAsStep(ctx, func(ctx context.Context) (mock.Number, error) { return mock.Call(ctx, a.mock, n) })
		if err != nil {
			break
		}
	}
	return n, err
}

func steps(ctx dbos.Context, n mock.Number) (_ mock.Number, err error) {
	for range trial.Steps.Steps {
		n, err = dbos.RunAsStep(ctx, func(context.Context) (mock.Number, error) { return mock.Number{N: n.N + 1}, nil })
		if err != nil {
			break
		}
	}
	return n, err
}

func (a *app) Run(_ context.Context, program string, in mock.Number) (mock.Number, error) {
	handle, err := dbos.RunWorkflow(a.dbos, a.workflows[program], in)
	if err != nil {
		return mock.Number{}, err
	}
	return handle.GetResult()
}

func (a *app) Accept(_ context.Context, program string, in mock.Number) error {
	_, err := dbos.RunWorkflow(a.dbos, a.workflows[program], in, dbos.WithQueue(a.queue), dbos.WithDelay(time.Hour))
	return err
}

func (a *app) Accepted(ctx context.Context) (count int, err error) {
	err = a.db.QueryRowContext(ctx, "SELECT count(*) FROM workflow_status WHERE status = ?", dbos.WorkflowStatusDelayed).Scan(&count)
	return count, err
}
