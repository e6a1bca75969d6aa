"""When CronJobs run."""
