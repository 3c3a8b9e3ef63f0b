package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/cloudscheduler/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"

	"github.com/coinledger/coinledger/shared/ledger/setup"
)

// Cloud Scheduler turns the HTTP status of a job's answer into one of these codes.
var jobFixes = map[codes.Code]string{
	codes.Unauthenticated:   fixInvoker,
	codes.PermissionDenied:  fixInvoker,
	codes.NotFound:          fixNotDeployed,
	codes.ResourceExhausted: fixOverloaded,
	codes.DeadlineExceeded:  fixTimedOut,
}

const fixInvoker = "coinledger-invoker may not call the function: run 'coinledger deploy', and allow a few minutes"

// scheduler runs the jobs now. They do only work that is already due.
func (e *exam) scheduler(ctx context.Context) (string, error) {
	if e.Sandbox {
		return "", skip("the sandbox has no Cloud Scheduler")
	}
	service, err := cloudscheduler.NewService(ctx, e.asUser(e.billedToProject())...)
	if err != nil {
		return "", err
	}
	regions, err := e.schedulerRegions(ctx, service)
	if err != nil {
		return "", explainScheduler(err)
	}
	jobs := service.Projects.Locations.Jobs
	var problems []error
	var unfinished error
	scheduled := e.triggeredBy(setup.OnSchedule)
	for _, function := range scheduled {
		job, err := e.findJob(ctx, jobs, regions, function)
		if err == nil {
			err = runJob(ctx, jobs, job)
		}
		if err != nil && ctx.Err() != nil && job != nil {
			unfinished = skip(function + " is still running, as it does while it works through a backlog: try again later")
			break
		} else if err != nil {
			problems = append(problems, fmt.Errorf("coinledger-%s: %w", function, err))
		}
	}
	if len(problems) > 0 {
		return "", errors.Join(problems...)
	}
	return "ran " + strings.Join(scheduled, " and "), unfinished
}

// schedulerRegions lists where a job can be, with the functions' region first.
func (e *exam) schedulerRegions(ctx context.Context, service *cloudscheduler.Service) (regions []string, err error) {
	err = service.Projects.Locations.List("projects/"+e.Config.Project).Pages(ctx, func(page *cloudscheduler.ListLocationsResponse) error {
		for _, location := range page.Locations {
			if location.LocationId == e.Config.Region {
				regions = slices.Insert(regions, 0, location.LocationId)
			} else {
				regions = append(regions, location.LocationId)
			}
		}
		return nil
	})
	return regions, err
}

// findJob passes over a job that was left behind by a deployment in another region.
func (e *exam) findJob(ctx context.Context, jobs *cloudscheduler.ProjectsLocationsJobsService, regions []string, function string) (*cloudscheduler.Job, error) {
	url := e.BaseURL + "/" + function
	for _, region := range regions {
		job, err := jobs.Get("projects/" + e.Config.Project + "/locations/" + region + "/jobs/coinledger-" + function).Context(ctx).Do()
		if api, ok := errors.AsType[*googleapi.Error](err); ok && api.Code == http.StatusNotFound {
			continue
		} else if err != nil {
			return nil, explainScheduler(err)
		}
		if job.HttpTarget != nil && job.HttpTarget.Uri == url {
			return job, nil
		}
	}
	return nil, fmt.Errorf("no job of this name calls %s: run 'coinledger deploy'", url)
}

// runJob starts a job, and waits for the result of that attempt.
func runJob(ctx context.Context, jobs *cloudscheduler.ProjectsLocationsJobsService, job *cloudscheduler.Job) error {
	if job.State == "PAUSED" {
		return fmt.Errorf("the job is paused: run 'gcloud scheduler jobs resume %s'", job.Name)
	} else if job.State != "ENABLED" {
		return fmt.Errorf("the job's state is %s: run 'coinledger deploy'", strings.ToLower(job.State))
	}
	if _, err := jobs.Run(job.Name, &cloudscheduler.RunJobRequest{}).Context(ctx).Do(); err != nil {
		return explainScheduler(err)
	}
	for {
		now, err := jobs.Get(job.Name).Context(ctx).Do()
		if err != nil {
			return explainScheduler(err)
		}
		// The code is -1 until a job's first attempt has ended.
		if now.LastAttemptTime != job.LastAttemptTime && now.Status != nil && now.Status.Code >= 0 {
			return attemptFailure(codes.Code(now.Status.Code))
		}
		if err := gax.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

func attemptFailure(code codes.Code) error {
	if code == codes.OK {
		return nil
	}
	fix, ok := jobFixes[code]
	if !ok {
		fix = "the function failed or can't start: fix any other failed check, or else read its log (docs/runbook.md#reconcile-failing)"
	}
	return fmt.Errorf("the job ended with %s: %s", code, fix)
}

func explainScheduler(err error) error {
	return explain(err, "asking Cloud Scheduler", "roles/cloudscheduler.admin and roles/serviceusage.serviceUsageConsumer", "run 'coinledger deploy'")
}
