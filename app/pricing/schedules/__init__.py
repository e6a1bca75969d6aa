"""When CronJobs run, and how long Jobs take."""
