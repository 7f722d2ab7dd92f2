FROM python:3.11-slim
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && rm -r /src \
    && useradd --system --create-home --home-dir /data assay
USER assay
ENV ASSAY_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["assay"]
CMD ["serve", "--host", "0.0.0.0"]
