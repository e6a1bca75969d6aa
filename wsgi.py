"""For `gunicorn -c config/gunicorn.conf.py wsgi:app`, or any other WSGI server."""

from app.server.startup import start_app

app = start_app()
