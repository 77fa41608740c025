package core

import "context"

// checkNotifyTrust lets Trust cover the command's scripts only as they were when the config
// was read, since tasks may land on the user's own branch.
func (work *liveWork) checkNotifyTrust(ctx context.Context) error {
	if work.Notify == "" || work.Notify != work.configuredNotify.command {
		return nil
	}
	p := work.backlog.project
	power := runningPower(p.Base(), work.Notify)
	if work.Run.Trust && power == work.configuredNotify.power {
		return nil
	}
	return requireTrust(ctx, p, []string{power})
}

// notifyPowers is what the user has yet to agree to of a profile's notify command.
func (c *Config) notifyPowers(ctx context.Context, profile string) ([]string, error) {
	options, err := c.WorkOptions(profile)
	if err != nil || options.Notify == "" {
		return nil, err
	}
	p, err := findProject(ctx, c.dir)
	if err != nil {
		return nil, err
	}
	return withoutTrusted(ctx, p, []string{options.configuredNotify.power})
}
