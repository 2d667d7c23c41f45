// Package routers shows the middleware with three popular routers.
//
// Each is wrapped whole, so that the guard also sees the 404s that the router writes itself.
package routers

import (
	"net/http"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/labstack/echo/v4"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/httpguard"
)

// Chi guards a chi router.
func Chi(guard *iplock.Guard) http.Handler {
	router := chi.NewRouter()
	router.Post("/api/orders", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) })
	return httpguard.New(guard).Wrap(router)
}

// Gin guards a Gin engine.
func Gin(guard *iplock.Guard) http.Handler {
	router := gin.New()
	router.POST("/api/orders", func(c *gin.Context) { c.Status(http.StatusCreated) })
	return httpguard.New(guard).Wrap(router)
}

// Echo guards an Echo instance.
func Echo(guard *iplock.Guard) http.Handler {
	router := echo.New()
	router.POST("/api/orders", func(c echo.Context) error { return c.NoContent(http.StatusCreated) })
	return httpguard.New(guard).Wrap(router)
}
