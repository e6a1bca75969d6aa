"""Gives `gunicorn -c config/gunicorn.conf.py wsgi:app` the configuration of `podplan serve`."""

import os

from app.server.runner import gunicorn_options
from app.settings import Settings

globals().update(gunicorn_options(Settings.from_environment(os.environ)))
