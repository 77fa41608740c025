# Any image that is based on Debian or Ubuntu will do.
ARG BASE_IMAGE=<%.Dockerfile.Base%>
FROM ${BASE_IMAGE}

# What the base lacks comes from its own packages.
USER root
RUN packages=; \
<%- range $program, $packages := .Dockerfile.Packages%>
    command -v <%$program%> || packages="$packages <%$packages%>"; \
<%- end%>
    [ -z "$packages" ] || { apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $packages && rm -rf /var/lib/apt/lists/*; }

# Sandcastle passes your ids, so that what the agent writes is yours. Its user replaces any other with that id.
ARG AGENT_UID=1000
ARG AGENT_GID=1000
RUN sed -i -e "/^agent:/d" -e "/^[^:]*:[^:]*:${AGENT_UID}:/d" /etc/passwd \
 && echo "agent:x:${AGENT_UID}:${AGENT_GID}::/home/agent:/bin/bash" >> /etc/passwd \
 && mkdir -p /home/agent && chown -R "${AGENT_UID}:${AGENT_GID}" /home/agent
USER ${AGENT_UID}:${AGENT_GID}
ENV HOME=/home/agent NPM_CONFIG_PREFIX=/home/agent/.local PATH=/home/agent/.local/bin:${PATH}
WORKDIR /home/agent
<%- with .Dockerfile.Installs%>
<%range .%>
RUN <%.%>
<%- end%>
<%- end%>
